#include "framework/engine/report.h"

namespace weft {

Report start_report(Degrees degrees, const std::string& device) {
  return {{"device", device},
          {"plan",
           {{"ranks", degrees.ranks()},
            {"cfg", 1},
            {"ulysses", degrees.ulysses},
            {"ring", 1},
            {"tensor", degrees.tensor}}},
          {"ranks", Report::array()},
          {"requests", Report::array()}};
}

Report report_request(const Order& order, const Seconds& seconds) {
  const Extent extent = order.task->extent();
  return {{"seed", order.draw.seed},
          {"width", extent.width},
          {"height", extent.height},
          {"num_frames", extent.frames},
          {"steps", order.task->schedule().sigmas.size()},
          {"seconds",
           {{"encode", seconds.encode}, {"denoise", seconds.denoise}, {"decode", seconds.decode}}},
          {"skipped_steps", Report::object()},
          {"warnings", order.warnings}};
}

Report report_ranks(const std::vector<RankUsage>& ranks) {
  Report list = Report::array();
  for (const RankUsage& rank : ranks) {
    list.push_back({{"weight_bytes", rank.weight_bytes},
                    {"peak_bytes", rank.peak_bytes},
                    {"sent_bytes", rank.sent_bytes}});
  }
  return list;
}

std::string report_text(const Report& report) {
  return report.dump(2, ' ', false, Report::error_handler_t::replace) + "\n";
}

}  // namespace weft
