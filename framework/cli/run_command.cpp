#include "framework/cli/commands.h"
#include "framework/cli/latents_backup.h"
#include "framework/session/delivery.h"
#include "framework/session/failure.h"
#include "framework/session/report_file.h"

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
    session.progress().note(concat("skipping ", orders.size() - unfinished.size(), " of ",
                                   orders.size(), " results, whose files are already there"));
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

/// One order's file. If it cannot be made, its latents stay on the disk.
class OutputFile : public Destination {
 public:
  OutputFile(Session& session, size_t place, const std::set<fs::path>& all_outputs)
      : session_(&session), place_(place), all_outputs_(&all_outputs) {}

  void prepare(const Denoised& denoised) override {
    backup_.emplace(session_->options(), order(), denoised, *all_outputs_);
    session_->crew().vitals().advise(backup_->advice());
  }

  void deliver(const Denoised& denoised, const Fill& fill) override {
    announce_output(*session_, order(), denoised, write(fill));
    if (const Crew& crew = session_->crew(); crew.replicas() > 1) {
      session_->report()["requests"].back().update(
          {{"replica", crew.replica()}, {kPlaceKey, place_}});
    }
  }

 private:
  const Order& order() const { return session_->orders()[place_]; }

  fs::path write(const Fill& fill) {
    Vitals& vitals = session_->crew().vitals();
    try {
      fs::path file = write_output(*session_, order(), fill, *all_outputs_);
      vitals.advise("");
      backup_->discard();
      if (session_->options().resume) {
        discard_earlier_backup(order());
      }
      return file;
    } catch (const std::exception&) {
      backup_->save_if_missing();
      vitals.advise(backup_->advice());
      throw Failure(with_advice(current_failure(), backup_->advice()));
    }
  }

  Session* session_;
  size_t place_;
  const std::set<fs::path>* all_outputs_;
  std::optional<LatentsBackup> backup_;
};

/// Each order goes to the replica that is free first.
void make_orders(Session& session, const Engine& engine) {
  const std::vector<Order>& orders = session.orders();
  const std::set<fs::path> all_outputs = outputs_of(orders);
  Crew& crew = session.crew();
  Worker worker(engine);
  const auto after = [&](int64_t place) {
    return crew.replicas() == 1
               ? place + 1
               : worker.leaders_word(crew.mesh_rank() == 0 ? crew.draw_number() : 0);
  };
  for (int64_t place = after(-1); place < std::ssize(orders); place = after(place)) {
    session.progress().poll();
    engine.encode_ahead(std::span(orders).subspan(place), session.progress());
    announce_order(session, concat("request ", place + 1, "/", orders.size()), orders[place]);
    worker.make(orders[place], session.progress(),
                std::make_shared<OutputFile>(session, place, all_outputs));
  }
  worker.finish();
}

/// So that --resume can carry them over. Other ranks may be gone, so it asks them for nothing.
void report_the_finished(Session& session) {
  const std::string& file = session.options().report;
  if (file.empty() || !session.leads() || session.crew().replicas() > 1 ||
      session.report()["requests"].empty()) {
    return;
  }
  try {
    write_report_file(file, session.report());
  } catch (const std::exception& error) {  // the run's own failure says more
    session.progress().note(concat("warning: ", error.what()));
  }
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
  try {
    make_orders(session, engine);
  } catch (const std::exception&) {
    report_the_finished(session);
    throw;
  }
  session.finish_report(engine);
  return {};
}

}  // namespace weft
