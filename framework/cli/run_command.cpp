#include <iostream>

#include "framework/cli/commands.h"
#include "framework/cli/report_file.h"
#include "framework/cli/session.h"
#include "framework/media/whole_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// Relative to the working directory, if the file lies below it.
std::string shown(const fs::path& file) {
  const fs::path relative = fs::proximate(file.parent_path().empty() ? "." : file.parent_path());
  const bool outside = *relative.begin() == "..";
  return ((outside ? fs::weakly_canonical(relative) : relative) / file.filename())
      .lexically_normal();
}

void drop_finished(Session& session) {
  const size_t dropped = std::erase_if(
      session.orders(), [](const Order& order) { return fs::is_regular_file(order.output); });
  if (session.is_original() && dropped > 0) {
    session.progress().note(concat("skipping ", dropped, " whose output is already there"));
  }
}

/// Keeps what an earlier report says of the outputs that are skipped, such as their seeds.
void carry_over_entries(Session& session, const fs::path& report) {
  for (const Report& entry : earlier_requests(report)) {
    if (entry.contains("output") && fs::is_regular_file(entry.value("output", ""))) {
      session.report()["requests"].push_back(entry);
    }
  }
}

void save(Session& session, const Order& order, const Result& result, IfExists if_exists,
          const std::set<fs::path>& all_outputs) {
  const fs::path file =
      write_whole_file(order.output, encode_result(result.media, order.format, order.settings),
                       if_exists, all_outputs);
  Report entry = {{"output", shown(file)}};
  entry.update(report_request(order, result.seconds));
  session.report()["requests"].push_back(entry);

  if (file != order.output) {
    session.progress().note(shown(order.output) +
                            " exists, and is kept; --overwrite would replace it");
  }
  session.progress().note(concat("encoded in ", duration_text(result.seconds.encode),
                                 ", denoised in ", duration_text(result.seconds.denoise),
                                 ", decoded in ", duration_text(result.seconds.decode)));
  std::cout << shown(file) << std::endl;
}

}  // namespace

Outcome run_command(const Options& options) {
  Session session(options, MissingWeights::refuse);
  std::vector<Order>& orders = session.orders();
  if (options.resume) {
    drop_finished(session);
  }
  if (orders.empty() && (options.report.empty() || earlier_requests(options.report).is_array())) {
    return {};
  }
  if (session.is_original()) {
    for (const Order& order : orders) {
      require_writable(order.output);
    }
  }
  if (session.needs_ranks()) {
    return session.supervise_ranks();
  }

  const Engine engine = session.load();
  if (options.resume) {
    carry_over_entries(session, options.report);
  }
  const std::set<fs::path> all_outputs = outputs_of(orders);
  Progress& progress = session.progress();
  for (size_t index = 0; index < orders.size(); ++index) {
    const Order& order = orders[index];
    progress.poll();
    const Extent extent = order.task->extent();
    progress.note(concat("request ", index + 1, "/", orders.size(), ": ", extent.width, "x",
                         extent.height, ", seed ", order.draw.seed));
    for (const std::string& warning : order.warnings) {
      progress.note("warning: " + warning);
    }
    const Result result = engine.generate(order, progress);
    if (session.leads()) {
      save(session, order, result, options.overwrite ? IfExists::replace : IfExists::number,
           all_outputs);
    }
  }
  session.finish_report(engine);
  return {};
}

}  // namespace weft
