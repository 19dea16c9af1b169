#include "framework/dispatch/backlog.h"

#include <algorithm>

namespace weft {

/// After any change, under the lock.
void Backlog::settle() {
  for (; closure_ && !pieces_.empty(); pieces_.pop_front()) {
    pieces_.front().ticket->fail(*closure_);
  }
  std::ranges::for_each(bells_, &Bell::ring);
}

std::shared_ptr<Ticket> Backlog::submit(CheckedRequest request, Ticket::Listener listener) {
  const auto results = std::make_shared<ScratchFolder>();
  auto ticket = std::make_shared<Ticket>(request.summary, results, std::move(listener));
  const auto shared = std::make_shared<const CheckedRequest>(std::move(request));
  const std::lock_guard lock(mutex_);
  for (int64_t index = 0; index < shared->summary.count; ++index) {
    pieces_.push_back({ticket, shared, results, index});
  }
  settle();
  return ticket;
}

std::optional<Piece> Backlog::take() {
  const std::lock_guard lock(mutex_);
  while (!pieces_.empty()) {
    Piece piece = std::move(pieces_.front());
    pieces_.pop_front();
    if (!piece.ticket->standing().has_ended()) {  // another of its pieces may have failed
      return piece;
    }
  }
  return std::nullopt;
}

void Backlog::put_back(Piece piece) {
  piece.was_put_back = true;
  const std::lock_guard lock(mutex_);
  pieces_.push_front(std::move(piece));
  settle();
}

bool Backlog::cancel(Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  const bool was_open = ticket.cancel();
  std::erase_if(pieces_, [&](const Piece& piece) { return piece.ticket.get() == &ticket; });
  settle();
  return was_open;
}

void Backlog::close(const Outcome& failure) {
  const std::lock_guard lock(mutex_);
  closure_ = closure_.value_or(failure);
  settle();
}

}  // namespace weft
