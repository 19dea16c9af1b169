#include "framework/launch/interrupt.h"

#include <atomic>
#include <csignal>

namespace weft {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { requested = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupt_requested() { return requested; }

}  // namespace weft
