#include "framework/cli/commands.h"
#include "framework/cli/delivery.h"
#include "framework/cli/failure.h"
#include "framework/cli/latents_backup.h"
#include "framework/cli/report_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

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

/// Decodes and writes a result. If that fails, its latents stay on the disk.
Outcome finish(Session& session, const Engine& engine, const Order& order, Denoised& denoised,
               const std::set<fs::path>& all_outputs) {
  LatentsBackup backup(session.options(), order, denoised.latents, all_outputs);
  session.leave_advice(backup.advice());
  fs::path file;
  try {
    file = write_output(session, engine, order, denoised, all_outputs);
  } catch (const std::exception&) {
    backup.save_if_missing();
    session.leave_advice(backup.advice());
    Outcome failure = current_failure();
    failure.message += backup.advice();
    return failure;
  }
  session.leave_advice("");
  backup.discard();
  announce_output(session, order, denoised.seconds, file);
  return {};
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
    check_outputs(orders);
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
    announce_order(session, concat("request ", index + 1, "/", orders.size()), order);
    Denoised denoised = engine.denoise(order, progress);
    if (session.leads()) {
      if (Outcome outcome = finish(session, engine, order, denoised, all_outputs);
          outcome.status != 0) {
        return outcome;
      }
    }
  }
  session.finish_report(engine);
  return {};
}

}  // namespace weft
