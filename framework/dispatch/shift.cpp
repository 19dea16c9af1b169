#include "framework/dispatch/shift.h"

#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "framework/system/child_process.h"

namespace weft {
namespace {

using nlohmann::json;

constexpr std::chrono::milliseconds kLookInterval{50};

/// Ranks that fail with the same words have failed at the same place, unless memory ran out.
bool are_in_step(const std::vector<std::optional<Outcome>>& rests) {
  const std::string& first = rests.front()->message;
  return rests.size() == 1 ||
         (!first.contains("out of memory") &&
          std::ranges::all_of(rests, [&](const auto& each) { return each->message == first; }));
}

}  // namespace

Shift::Shift(Muster muster, const json& decisions, int64_t replica, Backlog& backlog,
             std::function<void(bool)> on_ready)
    : backlog_(&backlog),
      bell_(&backlog.bell(replica)),
      on_ready_(std::move(on_ready)),
      rests_(muster.count) {
  std::deque<Descriptor> far_ends;
  for (int64_t rank = 0; rank < muster.count; ++rank) {
    const std::array ends = socket_pair();
    const timeval patience{.tv_sec = Patience::kSilence.count(), .tv_usec = 0};
    for (const int direction :
         {SO_SNDTIMEO, SO_RCVTIMEO}) {  // a rank may be stopped in mid-message
      setsockopt(ends[0], SOL_SOCKET, direction, &patience, sizeof patience);
    }
    lines_.emplace_back(ends[0]);
    muster.lines.push_back(far_ends.emplace_back(ends[1]).number());
  }
  muster.first = replica * muster.count;
  supervisor_.emplace(muster, decisions);
}

bool Shift::all_rest() const {
  return std::ranges::all_of(rests_, [](const auto& each) { return each.has_value(); });
}

void Shift::hand_out() {
  std::optional<Piece> piece =
      is_loaded_ && !is_cut_off_ && !turn_ ? backlog_->take() : std::nullopt;
  if (!piece) {
    return;
  }
  turn_ = Turn{++turns_, *piece};
  unwritten_.emplace(turns_, *piece);
  std::ranges::fill(rests_, std::nullopt);
  const json message = {{"number", turns_},
                        {"keys", piece->request->keys},
                        {"index", piece->index},
                        {"file", piece->ticket->file(piece->index).string()}};
  for (Line& line : lines_) {
    line.send(message);
  }
}

void Shift::pass_on_cancellation() {
  if (turn_ && turn_->piece.ticket->standing().has_ended() &&
      !std::exchange(turn_->is_cancelled, true)) {
    lines_.front().send({{"number", turn_->number}, {"cancel", true}});
  }
}

void Shift::listen() {
  std::vector<int> watched;
  watched.reserve(lines_.size() + 1);
  for (const Line& line : lines_) {
    watched.push_back(line.number());
  }
  watched.push_back(bell_->number());
  const std::vector<bool> readable = await_readable(watched, kLookInterval);
  if (readable.back()) {
    bell_->silence();
  }
  for (int64_t rank = 0; rank < std::ssize(lines_); ++rank) {
    if (!readable[rank]) {
      continue;
    }
    if (const std::optional<json> message = lines_[rank].receive()) {
      hear(rank, *message);
    } else {  // the supervisor will learn the cause
      is_cut_off_ = true;
      failed_at_ = failed_at_.value_or(clock_.now());
      on_ready_(false);
      std::this_thread::sleep_for(kLookInterval / 10);
    }
  }
}

void Shift::hear(int64_t rank, const json& message) {
  if (message.contains("rested")) {
    rests_[rank] = message["rested"].get<Outcome>();
    if (rests_[rank]->status != 0) {
      failed_at_ = failed_at_.value_or(clock_.now());
    }
    return;
  }
  if (message.contains("stage")) {
    turn_->has_begun = true;
    const int64_t step = message["step"];
    backlog_->count_steps(step - std::exchange(turn_->step, step));
    turn_->piece.ticket->advance(turn_->piece.index, message["stage"], step);
    return;
  }
  const Piece piece = unwritten_.at(message["number"]);
  unwritten_.erase(message["number"].get<int64_t>());
  if (message.contains("report")) {
    piece.ticket->complete(piece.index, message["report"]);
  } else {
    piece.ticket->fail(message["failure"]);
  }
}

std::optional<Outcome> Shift::end_turn() {
  const auto failed = std::ranges::find_if(
      rests_, [](const std::optional<Outcome>& each) { return each && each->status != 0; });
  if (is_cut_off_) {
    const bool is_overdue = clock_.now() > *failed_at_ + Patience::kSilence;
    return is_overdue ? std::optional(Outcome{Outcome::kFailed, "a rank does not answer"})
                      : std::nullopt;
  }
  // The others may be waiting for the failed one in a collective.
  if (failed_at_ &&
      (all_rest() ? !are_in_step(rests_) : clock_.now() > *failed_at_ + Patience::kGrace)) {
    return Outcome{(*failed)->status,
                   concat("rank ", failed - rests_.begin(), " failed: ", (*failed)->message)};
  }
  if (!all_rest()) {
    return std::nullopt;
  }
  if (!std::exchange(is_loaded_, true)) {
    on_ready_(true);
  }
  if (turn_ && failed_at_) {
    unwritten_.erase(turn_->number);
    turn_->piece.ticket->fail(**failed);
  }
  turn_.reset();
  failed_at_.reset();
  return std::nullopt;
}

Outcome Shift::work(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [&] { bell_->ring(); });
  for (WakefulClock::Time looked{}; !stop.stop_requested();) {
    hand_out();
    pass_on_cancellation();
    listen();
    std::optional<Outcome> end = end_turn();
    if (!end && clock_.now() >= looked + kLookInterval) {
      looked = clock_.now();
      end = supervisor_->examine(/*have_work=*/!is_loaded_ || turn_ || !unwritten_.empty());
    }
    if (end) {
      return end->status != 0 ? *end : Outcome{Outcome::kFailed, "the ranks have ended"};
    }
  }
  return {Outcome::kInterrupted, "the engine was stopped"};
}

Outcome Shift::run(const std::stop_token& stop) {
  Outcome end = work(stop);
  on_ready_(false);
  supervisor_.reset();  // from here on, no rank writes
  // One that was handed to ranks that were already dying gets a second chance, but not a third.
  if (turn_ && !turn_->has_begun && !turn_->piece.was_put_back) {
    unwritten_.erase(turn_->number);
    backlog_->put_back(turn_->piece);
  }
  for (const auto& [number, piece] : unwritten_) {
    piece.ticket->fail(end);
  }
  return end;
}

}  // namespace weft
