#include "framework/dispatch/ticket.h"

#include <algorithm>
#include <utility>

namespace weft {

std::string phase_name(Phase phase) {
  constexpr std::array kNames = {"queued", "in_progress", "completed", "failed", "cancelled"};
  return kNames.at(static_cast<size_t>(phase));
}

Ticket::Ticket(Summary summary, std::shared_ptr<ScratchFolder> results, Listener listener)
    : summary_(std::move(summary)),
      folder_(results->path()),
      listener_(std::move(listener)),
      results_(std::move(results)),
      steps_(summary_.count),
      reports_(summary_.count) {}

Standing Ticket::standing() const {
  const std::lock_guard lock(mutex_);
  return standing_;
}

Standing Ticket::await_end(std::chrono::milliseconds limit) const {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, limit, [&] { return standing_.has_ended(); });
  return standing_;
}

std::filesystem::path Ticket::file(int64_t index) const {
  return folder_ / concat(index, ".", summary_.format);
}

double Ticket::age() const {
  return std::chrono::duration<double>(Clock::now() - submitted_).count();
}

bool Ticket::change(const std::function<void()>& edit) {
  const std::lock_guard lock(mutex_);
  if (standing_.has_ended()) {
    return false;
  }
  standing_.seconds = age();
  if (standing_.phase == Phase::queued) {
    standing_.waited = standing_.seconds;
  }
  edit();
  if (standing_.has_ended()) {
    standing_.stage.clear();
    results_ = standing_.phase == Phase::completed ? results_ : nullptr;
    ended_.notify_all();
  }
  listener_(standing_);
  return true;
}

void Ticket::advance(int64_t index, const std::string& stage, int64_t step) {
  change([&] {
    standing_.phase = Phase::running;
    standing_.stage = stage;
    standing_.step += step - std::exchange(steps_.at(index), step);
  });
}

void Ticket::complete(int64_t index, nlohmann::json report) {
  change([&] {
    reports_.at(index) = std::move(report);
    if (std::ranges::none_of(reports_, &nlohmann::json::is_null)) {
      standing_.phase = Phase::completed;
    }
  });
}

void Ticket::fail(const Outcome& failure) {
  change([&] {
    standing_.phase = Phase::failed;
    standing_.failure = failure;
  });
}

bool Ticket::cancel() {
  return change([&] { standing_.phase = Phase::cancelled; });
}

}  // namespace weft
