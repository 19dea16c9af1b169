#include "framework/engine/report.h"

namespace weft {

Report report_arrangement(const Arrangement& arrangement) {
  Report report = {{"plan", keys_of(arrangement)}};
  for (const char* key : {"fsdp", "modules"}) {
    report[key] = Report(report["plan"][key]);
    report["plan"].erase(key);
  }
  report["offload"] = offload_name(arrangement.offload);
  return report;
}

Report start_report(const Arrangement& arrangement, const std::string& device) {
  Report report = {{"device", device}};
  report.update(report_arrangement(arrangement));
  report.update({{"ranks", Report::array()}, {"requests", Report::array()}});
  return report;
}

Report report_request(const Order& order, const Seconds& seconds, const SkippedSteps& skipped) {
  const Extent extent = order.task->extent();
  return {{"seed", order.draw.seed},
          {"width", extent.width},
          {"height", extent.height},
          {"num_frames", extent.frames},
          {"steps", order.steps},
          {"seconds",
           {{"encode", seconds.encode},
            {"denoise", seconds.denoise},
            {"decode", seconds.decode},
            {"adapt", seconds.adapt}}},
          {"skipped_steps", skipped},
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
