#pragma once

#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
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

void to_json(nlohmann::json& table, const Outcome& outcome);
void from_json(const nlohmann::json& table, Outcome& outcome);

/// A failure whose status is already known.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const Outcome& outcome)
      : std::runtime_error(outcome.message), status(outcome.status) {}

  int status;
};

/// Prints the message of an outcome that is not a success.
void print_failure(const Outcome& outcome);

}  // namespace weft
