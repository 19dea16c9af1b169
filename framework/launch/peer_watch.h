#pragma once

#include <sys/types.h>

#include <thread>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "framework/launch/launcher.h"
#include "framework/launch/referee.h"

namespace weft {

/// A supervisor's work, for ranks that have none. A thread in each sends its pulse to rank 0, which
/// rules on the run. If that has failed, the thread prints why and ends its process, whatever the
/// process is busy with.
class PeerWatch {
 public:
  /// The store is a connection that nothing else uses.
  PeerWatch(const Launch& launch, c10::intrusive_ptr<c10d::Store> store, Patience patience,
            Vitals& vitals);

  /// Returns only if all ranks have succeeded.
  void await_ruling() { thread_.join(); }

 private:
  void watch();
  Outcome rule();
  void announce(const Outcome& ruling);
  void note_absence(WakefulClock::Time now);
  Outcome follow();
  void acknowledge();
  Pulse take_pulse();
  /// A rank that is stopped and continued finds the others gone, and must not simply blame them.
  Outcome with_own_part(Outcome ruling) const;

  int64_t rank_;
  int64_t size_;
  std::string launcher_;
  pid_t parent_;
  c10::intrusive_ptr<c10d::Store> store_;
  Patience patience_;
  Vitals* vitals_;
  std::vector<Pulse> pulses_;  // on rank 0
  std::chrono::steady_clock::time_point last_pulse_ = std::chrono::steady_clock::now();
  std::optional<std::chrono::steady_clock::time_point> woke_;  // after a silence of its own
  bool noted_absence_ = false;
  std::jthread thread_;
};

}  // namespace weft
