#include "framework/launch/outcome.h"

#include <iostream>

namespace weft {

void print_failure(const Outcome& outcome) {
  if (outcome.status != 0) {
    std::cerr << "weft: " + outcome.message + "\n";  // in one write, as ranks share the stream
  }
}

}  // namespace weft
