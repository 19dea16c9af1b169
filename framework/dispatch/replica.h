#pragma once

#include <thread>

#include "framework/dispatch/shift.h"

namespace weft {

/// A copy of the mesh that works through the backlog, and starts its ranks again when they fail.
class Replica {
 public:
  /// What it tells, from a thread of its own.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual void set_ready(int64_t replica, bool ready) = 0;
    virtual void restarts(int64_t replica, const Outcome& cause) = 0;
    /// Its ranks cannot load the model: at first, or now several times in a row.
    virtual void gives_up(int64_t replica, const Outcome& cause) = 0;
  };

  /// The backlog and the watcher outlive it.
  Replica(int64_t number, Muster muster, nlohmann::json decisions, Backlog& backlog,
          Watcher& watcher);

 private:
  void work(const std::stop_token& stop);
  Outcome work_one_shift(const std::stop_token& stop);

  int64_t number_;
  Muster muster_;
  nlohmann::json decisions_;
  Backlog* backlog_;
  Watcher* watcher_;
  int starts_left_ = 1;
  std::jthread thread_;
};

}  // namespace weft
