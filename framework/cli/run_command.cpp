#include "framework/cli/commands.h"
#include "framework/cli/delivery.h"
#include "framework/cli/failure.h"
#include "framework/cli/latents_backup.h"
#include "framework/cli/report_file.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// With --resume, drops the orders whose output exists where the outputs are written.
void drop_finished(Session& session) {
  std::vector<Order>& orders = session.orders();
  const std::vector<size_t> unfinished = session.crew().follow("unfinished orders", [&] {
    std::vector<size_t> indices;
    for (size_t index = 0; index < orders.size(); ++index) {
      if (!session.options().resume || !fs::is_regular_file(orders[index].output)) {
        indices.push_back(index);
      }
    }
    return indices;
  });
  if (session.crew().decides() && unfinished.size() < orders.size()) {
    session.progress().note(
        concat("skipping ", orders.size() - unfinished.size(), " whose output is already there"));
  }
  std::vector<Order> kept;
  kept.reserve(unfinished.size());
  for (const size_t index : unfinished) {
    kept.push_back(std::move(orders.at(index)));
  }
  orders = std::move(kept);
}

bool nothing_to_do(Session& session) {
  return session.orders().empty() &&
         session.crew()
             .follow("report is written",
                     [&] {
                       const std::string& report = session.options().report;
                       return report.empty() || earlier_requests(report).is_array();
                     })
             .get<bool>();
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
  LatentsBackup backup(session.options(), order, denoised, all_outputs);
  session.crew().vitals().advise(backup.advice());
  fs::path file;
  try {
    file = write_output(session, engine, order, denoised, all_outputs);
  } catch (const std::exception&) {
    backup.save_if_missing();
    session.crew().vitals().advise(backup.advice());
    Outcome failure = current_failure();
    failure.message += backup.advice();
    return failure;
  }
  session.crew().vitals().advise("");
  backup.discard();
  announce_output(session, order, denoised, file);
  return {};
}

}  // namespace

Outcome run_command(const Options& options, Crew& crew) {
  Session session(options, crew, MissingWeights::refuse);
  std::vector<Order>& orders = session.orders();
  drop_finished(session);
  if (nothing_to_do(session)) {
    return {};
  }
  if (crew.decides()) {
    check_outputs(orders);
  }
  if (session.needs_ranks()) {
    return session.supervise_ranks();
  }

  const Engine engine = session.load();
  if (options.resume && session.leads()) {
    carry_over_entries(session, options.report);
  }
  const std::set<fs::path> all_outputs = outputs_of(orders);
  Progress& progress = session.progress();
  for (size_t index = 0; index < orders.size(); ++index) {
    const Order& order = orders[index];
    progress.poll();
    engine.encode_ahead(std::span(orders).subspan(index), progress);
    announce_order(session, concat("request ", index + 1, "/", orders.size()), order);
    Denoised denoised = engine.denoise(order, progress);
    if (!session.leads()) {
      engine.decode(order, denoised, {}, progress);
    } else if (Outcome outcome = finish(session, engine, order, denoised, all_outputs);
               outcome.status != 0) {
      return outcome;
    }
  }
  session.finish_report(engine);
  return {};
}

}  // namespace weft
