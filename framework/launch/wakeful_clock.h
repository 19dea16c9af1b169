#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace weft {

/// Counts only the time in which its reader was running. One who was suspended, or starved of the
/// processor, cannot blame others for that time. It must be read several times a second.
class WakefulClock {
 public:
  using Time = std::chrono::steady_clock::duration;

  /// Since the clock was made.
  Time now() {
    constexpr Time kLongestGap = std::chrono::milliseconds(500);
    const auto before = std::exchange(last_read_, std::chrono::steady_clock::now());
    return elapsed_ += std::min(last_read_ - before, kLongestGap);
  }

 private:
  std::chrono::steady_clock::time_point last_read_ = std::chrono::steady_clock::now();
  Time elapsed_{};
};

}  // namespace weft
