#pragma once

#include <algorithm>
#include <atomic>
#include <list>

#include "framework/server/translation.h"

namespace weft {

/// A request that the server has accepted.
struct Entry {
  bool is_fetched() const { return std::ranges::all_of(fetched, std::identity()); }

  std::string id;
  std::string secret;  // in the addresses of its results, which need no API key
  Endpoint endpoint;
  bool is_stored;
  std::string prompt;
  int64_t created_at;  // in Unix time
  std::shared_ptr<Ticket> ticket = nullptr;
  std::vector<std::atomic<bool>> fetched;  // by result
  int64_t bytes = 0;                       // of its results; the ledger's own
};

struct Tally {
  int64_t queued = 0;
  int64_t running = 0;
  int64_t stored = 0;  // with those that will be
  int64_t stored_bytes = 0;
};

/// The server's requests by id, from their acceptance until they are answered, deleted or expired.
/// It keeps the queue and the store within their limits, by HttpErrors. Any thread may use it.
class Ledger {
 public:
  explicit Ledger(Dispatcher& dispatcher) : dispatcher_(&dispatcher) {}

  /// For a refusal before a body is read.
  void require_place_in_queue();
  std::shared_ptr<Entry> add(const Submission& submission, CheckedRequest request,
                             Ticket::Listener listener);
  /// By its id or its secret.
  std::shared_ptr<Entry> find(std::string Entry::* name, const std::string& value);
  /// The oldest first.
  std::vector<std::shared_ptr<Entry>> entries();
  /// Cancels it if it has not ended. Its files go when the last download has.
  void remove(const std::shared_ptr<Entry>& entry);
  /// Also drops what has expired.
  Tally tally();

  /// Accepts no more.
  void close() { is_closed_ = true; }
  bool is_closed() const { return is_closed_; }
  /// Whether every request has been answered, and each new result has had its time to be fetched.
  bool is_drained();

 private:
  const ServeOptions& limits() const { return dispatcher_->offer().serve; }
  void make_room_in_store();

  Dispatcher* dispatcher_;
  std::atomic<bool> is_closed_ = false;
  std::recursive_mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;
};

}  // namespace weft
