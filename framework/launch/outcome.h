#pragma once

#include <string>

namespace weft {

/// How a process ended.
struct Outcome {
  static constexpr int kFailed = 1;
  static constexpr int kBadInput = 2;
  static constexpr int kPeerLost = 3;  // only among ranks: the cause lies with another one
  static constexpr int kDied = 4;      // only among ranks: it ended without a word
  static constexpr int kInterrupted = 130;

  int status = 0;
  std::string message = {};
};

/// Prints the message of an outcome that is not a success.
void print_failure(const Outcome& outcome);

}  // namespace weft
