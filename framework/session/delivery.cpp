#include "framework/session/delivery.h"

#include <iostream>

#include "framework/media/video_encoder.h"
#include "framework/system/text.h"
#include "framework/system/whole_file.h"

namespace weft {

namespace fs = std::filesystem;

namespace {

/// "3, 5-8".
std::string ranges_text(const std::vector<int64_t>& ascending) {
  std::vector<std::string> ranges;
  for (auto first = ascending.begin(); first != ascending.end();) {
    auto last = first;
    while (last + 1 != ascending.end() && last[1] == *last + 1) {
      ++last;
    }
    ranges.push_back(last == first ? concat(*first) : concat(*first, "-", *last));
    first = last + 1;
  }
  return comma_list(ranges);
}

}  // namespace

std::string shown(const fs::path& file) {
  const fs::path relative = fs::proximate(file.parent_path().empty() ? "." : file.parent_path());
  const bool outside = *relative.begin() == "..";
  return ((outside ? fs::weakly_canonical(relative) : relative) / file.filename())
      .lexically_normal();
}

void check_outputs(const std::vector<Order>& orders) {
  std::set<std::tuple<FileFormat, int64_t, int64_t, double>> tried;
  for (const Order& order : orders) {
    require_writable(order.output);
    const Extent extent = order.task->extent();
    if (is_video(order.format) &&
        tried.emplace(order.format, extent.width, extent.height, extent.frame_rate).second) {
      try {
        try_video_encoder(order.format, extent);
      } catch (const std::runtime_error& error) {
        throw InputError(order.output.string(), ": cannot be encoded: ", error.what(),
                         "\nA .safetensors output needs no encoder, and weft decode can turn it "
                         "into a video later.");
      }
    }
  }
}

void announce_order(Session& session, const std::string& title, const Order& order) {
  const Extent extent = order.task->extent();
  session.progress().note(concat(title, ": ", extent.width, "x", extent.height,
                                 extent.frames > 1 ? concat(", ", extent.frames, " frames") : "",
                                 ", seed ", order.draw.seed));
  for (const std::string& warning : order.warnings) {
    session.progress().note("warning: " + warning);
  }
}

fs::path write_output(const Session& session, const Order& order, const Destination::Fill& fill,
                      const std::set<fs::path>& reserved) {
  return write_whole_file(order.output, fill,
                          session.options().overwrite ? IfExists::replace : IfExists::number,
                          reserved);
}

void announce_output(Session& session, const Order& order, const Denoised& denoised,
                     const fs::path& file) {
  const Seconds& seconds = denoised.seconds;
  Report entry = {{"output", shown(file)}};
  entry.update(report_request(order, seconds, denoised.skipped));
  session.report()["requests"].push_back(entry);

  // The next request has been announced by now.
  const std::string subject = session.orders().size() > 1 ? shown(file) + ": " : "";
  if (file != order.output) {
    session.progress().note(shown(order.output) +
                            " exists, and is kept; --overwrite would replace it");
  }
  for (const auto& [stack, steps] : denoised.skipped) {
    session.progress().note(concat(subject, stack, " skipped ", steps.size(), " of ",
                                   entry["steps"], " steps", steps.empty() ? "" : ": ",
                                   ranges_text(steps)));
  }
  const std::string earlier = concat("encoded in ", duration_text(seconds.encode), ", denoised in ",
                                     duration_text(seconds.denoise), ", ");
  session.progress().note(concat(subject, session.options().command == Command::run ? earlier : "",
                                 "decoded in ", duration_text(seconds.decode)));
  std::cout << shown(file) + "\n" << std::flush;  // in one write, as replicas share the stream
}

}  // namespace weft
