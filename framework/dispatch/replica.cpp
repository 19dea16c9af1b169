#include "framework/dispatch/replica.h"

#include "framework/launch/waiting.h"

namespace weft {

constexpr int kMostRestarts = 5;

Replica::Replica(int64_t number, Muster muster, nlohmann::json decisions, Backlog& backlog,
                 Watcher& watcher)
    : number_(number),
      muster_(std::move(muster)),
      decisions_(std::move(decisions)),
      backlog_(&backlog),
      watcher_(&watcher),
      thread_(std::bind_front(&Replica::work, this)) {}

Outcome Replica::work_one_shift(const std::stop_token& stop) {
  const auto on_ready = [this](bool ready) {
    starts_left_ = ready ? kMostRestarts : starts_left_;
    watcher_->set_ready(number_, ready);
  };
  --starts_left_;
  try {
    return Shift(muster_, decisions_, number_, *backlog_, on_ready).run(stop);
  } catch (const std::exception& error) {  // the ranks could not be started
    return {Outcome::kFailed, error.what()};
  }
}

void Replica::work(const std::stop_token& stop) {
  for (Outcome end = work_one_shift(stop); !stop.stop_requested(); end = work_one_shift(stop)) {
    if (starts_left_ == 0) {
      watcher_->gives_up(number_, end);
      return;
    }
    watcher_->restarts(number_, end);
    const std::chrono::seconds pause(kMostRestarts - starts_left_);
    if (pause.count() > 0 && holds_within(pause, [&] { return stop.stop_requested(); })) {
      return;
    }
  }
}

}  // namespace weft
