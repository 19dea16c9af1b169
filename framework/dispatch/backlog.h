#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "framework/dispatch/ticket.h"
#include "framework/system/bell.h"

namespace weft {

/// One result of a request. It keeps the folders that a rank may still use.
struct Piece {
  std::shared_ptr<Ticket> ticket;
  std::shared_ptr<const CheckedRequest> request;
  std::shared_ptr<ScratchFolder> results;
  int64_t index = 0;
  bool was_put_back = false;
};

/// The pieces that no replica has taken yet, first come first served. Any thread may use it.
class Backlog {
 public:
  explicit Backlog(int64_t replicas) : bells_(replicas) {}

  /// Rings when there is a piece to take, or one has been cancelled.
  const Bell& bell(int64_t replica) const { return bells_.at(replica); }

  std::shared_ptr<Ticket> submit(CheckedRequest request, Ticket::Listener listener);
  std::optional<Piece> take();
  void put_back(Piece piece);
  /// Returns false if the request had ended.
  bool cancel(Ticket& ticket);
  /// Fails all that is here, and all that comes.
  void close(const Outcome& failure);

  /// Counts the steps that ranks take, even for a request that has ended.
  void count_steps(int64_t steps) { steps_ += steps; }
  int64_t steps() const { return steps_; }

 private:
  void settle();

  std::vector<Bell> bells_;
  std::atomic<int64_t> steps_ = 0;
  std::mutex mutex_;
  std::deque<Piece> pieces_;
  std::optional<Outcome> closure_;
};

}  // namespace weft
