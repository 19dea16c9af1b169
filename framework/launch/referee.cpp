#include "framework/launch/referee.h"

#include <numeric>

#include "weft/error.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// After a symptom, this much silence is enough to name its cause.
constexpr auto kTellingSilence = 2s;

std::string during(const Pulse& pulse) {
  return pulse.stage.empty() ? "" : " while " + pulse.stage;
}

std::string names_of(const std::vector<int64_t>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + comma_list(ranks);
}

}  // namespace

Outcome blame(int64_t rank, const Pulse& pulse) {
  const auto& [status, message] = pulse.outcome;
  if (status == Outcome::kBadInput || status == Outcome::kInterrupted) {
    return {status, concat("rank ", rank, ": ", message)};
  }
  return {Outcome::kFailed, concat("rank ", rank, " failed", during(pulse), ": ", message)};
}

Outcome silence_of(int64_t rank, const std::string& meaning) {
  return {Outcome::kFailed, concat("rank ", rank, " went silent: ", meaning)};
}

Outcome with_advice(Outcome outcome, const std::string& advice) {
  if (outcome.status != 0 && !outcome.message.contains(advice)) {
    outcome.message += advice;
  }
  return outcome;
}

Referee::Referee(int64_t ranks, Patience patience, std::string silence)
    : patience_(patience), silence_(std::move(silence)), records_(ranks) {}

std::optional<Outcome> Referee::judge(std::span<const Pulse> pulses, Time now) {
  now_ = now;
  record(pulses);
  note_symptom();
  for (const auto rule : {&Referee::failure, &Referee::silence, &Referee::ending, &Referee::absence,
                          &Referee::stall}) {
    if (const auto outcome = (this->*rule)()) {
      return std::accumulate(pulses.begin(), pulses.end(), *outcome,
                             [](const Outcome& so_far, const Pulse& pulse) {
                               return with_advice(so_far, pulse.advice);
                             });
    }
  }
  return std::nullopt;
}

void Referee::excuse(Time now) {
  for (Record& record : records_) {
    record.advanced = now;
  }
}

void Referee::record(std::span<const Pulse> pulses) {
  for (size_t rank = 0; rank < records_.size(); ++rank) {
    Record& record = records_[rank];
    const Pulse& pulse = pulses[rank];
    if (pulse.beats != record.pulse.beats) {
      record.heard = now_;
    }
    if (pulse.progress != record.pulse.progress) {
      record.advanced = now_;
    }
    record.pulse = pulse;
  }
}

void Referee::note_symptom() {
  for (int64_t rank = 0; rank < std::ssize(records_) && !symptom_; ++rank) {
    const Pulse& pulse = records_[rank].pulse;
    if (pulse.interrupted || pulse.outcome.status == Outcome::kInterrupted) {
      symptom_ = {{Outcome::kInterrupted, "interrupted"}, now_};
    } else if (pulse.outcome.status == Outcome::kPeerLost) {
      symptom_ = {blame(rank, pulse), now_};
    }
  }
}

std::optional<Outcome> Referee::failure() const {
  for (int64_t rank = 0; rank < std::ssize(records_); ++rank) {
    const Pulse& pulse = records_[rank].pulse;
    if (pulse.outcome.status == Outcome::kDied) {
      return Outcome{Outcome::kFailed,
                     concat("rank ", rank, " died", during(pulse), ": ", pulse.outcome.message)};
    }
    if (pulse.is_culprit()) {
      return blame(rank, pulse);
    }
  }
  return std::nullopt;
}

std::optional<Outcome> Referee::silence() const {
  for (int64_t rank = 0; rank < std::ssize(records_); ++rank) {
    const Record& record = records_[rank];
    if (record.pulse.beats > 0 && !record.pulse.ended &&
        now_ - record.heard > (symptom_ ? kTellingSilence : Patience::kSilence)) {
      return silence_of(rank, silence_);
    }
  }
  return std::nullopt;
}

std::optional<Outcome> Referee::ending() const {
  const bool interrupted = symptom_ && symptom_->outcome.status == Outcome::kInterrupted;
  const auto is_done = [&](const Record& record) {
    if (!interrupted || record.pulse.ended) {
      return record.pulse.ended;
    }
    // One that has not begun has nothing to finish, nor has one that is alive and waits for others.
    return !record.pulse.has_arrived() ||
           (record.pulse.waits && record.heard > symptom_->since + 2 * kPulseInterval);
  };
  if (std::ranges::all_of(records_, is_done) ||
      (symptom_ && now_ - symptom_->since > Patience::kGrace)) {
    return symptom_ ? symptom_->outcome : Outcome();
  }
  return std::nullopt;
}

std::vector<int64_t> Referee::ranks_where(bool (*holds)(const Pulse&)) const {
  std::vector<int64_t> ranks;
  for (int64_t rank = 0; rank < std::ssize(records_); ++rank) {
    if (holds(records_[rank].pulse)) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

std::optional<Outcome> Referee::absence() const {
  const auto absent = ranks_where([](const Pulse& pulse) { return !pulse.has_arrived(); });
  if (absent.empty() || now_ <= patience_.arrival) {
    return std::nullopt;
  }
  return Outcome{Outcome::kFailed,
                 concat(names_of(absent), " of ", records_.size(), " did not arrive within ",
                        patience_.arrival.count(), " s; parallel.timeout sets how long to wait")};
}

// While any rank advances, none has stalled: one that waits for its GPU may be waiting for it.
std::optional<Outcome> Referee::stall() const {
  const auto is_idle = [&](const Record& record) {
    return record.pulse.has_arrived() && now_ - record.advanced > patience_.progress;
  };
  if (!std::ranges::all_of(records_, is_idle)) {
    return std::nullopt;
  }
  const auto stuck = ranks_where([](const Pulse& pulse) { return !pulse.waits && !pulse.ended; });
  return Outcome{
      Outcome::kFailed,
      concat(stuck.empty() ? "all ranks waited for each other, and" : names_of(stuck), " stalled",
             during(records_[stuck.empty() ? 0 : stuck.front()].pulse), ": no progress for ",
             patience_.progress.count(), " s, which is parallel.timeout")};
}

}  // namespace weft
