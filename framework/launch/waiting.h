#pragma once

#include <future>
#include <optional>
#include <thread>

#include "framework/launch/wakeful_clock.h"

namespace weft {

/// Asks often, until the condition holds or the time is up. Returns whether it held.
template <class Condition>
bool holds_within(WakefulClock::Time limit, const Condition& condition) {
  for (WakefulClock clock; !condition();) {
    if (clock.now() > limit) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

/// Makes a call that may never return, and gives it up after the limit. It must own what it uses.
template <class Call>
auto result_within(WakefulClock::Time limit, Call call) -> std::optional<decltype(call())> {
  std::packaged_task<decltype(call())()> task(std::move(call));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  const auto is_ready = [&] {
    return result.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
  };
  return holds_within(limit, is_ready) ? std::optional(result.get()) : std::nullopt;
}

}  // namespace weft
