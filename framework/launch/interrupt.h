#pragma once

#include <stdexcept>

namespace weft {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// Makes Ctrl-C and SIGTERM ask the run to stop. A second Ctrl-C ends the process at once.
void catch_interrupts();
bool interrupt_requested();

}  // namespace weft
