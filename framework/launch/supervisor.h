#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "framework/launch/connection.h"

namespace weft {

/// How a process ended.
struct Outcome {
  static constexpr int kFailed = 1;
  static constexpr int kBadInput = 2;
  static constexpr int kPeerLost = 3;  // only between a rank and its supervisor
  static constexpr int kInterrupted = 130;

  int status = 0;
  std::string message = {};
};

/// Starts this program again, once for each rank, and sees that none outlives the run.
class Supervisor {
 public:
  /// Makes the run's private folder.
  Supervisor();
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  /// Returns when all ranks have succeeded, or with the cause of the first failure.
  Outcome run(int64_t ranks, const std::vector<std::string>& arguments,
              const std::function<bool()>& interrupted);

  /// In a process that a supervisor started, its place in the run.
  static std::optional<Rendezvous> own_rendezvous();
  /// Leaves a rank's message for its supervisor to print.
  static void leave_message(const Rendezvous& rendezvous, const std::string& message);

 private:
  void start(int64_t rank, std::vector<std::string> arguments);
  /// Reaps the ranks that have ended, and returns those that failed.
  std::vector<Outcome> reap();

  std::filesystem::path folder_;
  std::map<pid_t, int64_t> running_;  // the rank of each
};

}  // namespace weft
