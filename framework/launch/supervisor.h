#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "framework/launch/referee.h"

namespace weft {

/// The private folder through which a supervisor and its ranks talk.
struct RunFolder {
  static constexpr const char* kVariable = "WEFT_RENDEZVOUS";
  static constexpr const char* kRankVariable = "WEFT_RANK";
  static constexpr const char* kSizeVariable = "WEFT_RANKS";

  std::filesystem::path decisions() const { return path / "decisions"; }
  std::filesystem::path store() const { return path / "store"; }
  std::filesystem::path pulse(int64_t rank) const {
    return path / ("pulse" + std::to_string(rank));
  }

  std::filesystem::path path;
};

/// Starts this program again, once for each rank, and sees that none outlives the run.
class Supervisor {
 public:
  /// Leaves what this process has decided where the ranks will find it.
  explicit Supervisor(const nlohmann::json& decisions);
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Returns when all ranks have succeeded, or with the cause of the first failure.
  Outcome run(int64_t ranks, const std::vector<std::string>& arguments,
              std::chrono::seconds timeout);

 private:
  pid_t start(int64_t rank, int64_t ranks, std::vector<std::string> arguments) const;
  /// Brings a running rank's pulse up to date, and reaps it if it has ended.
  void examine(int64_t rank);
  void signal_ranks(int signal) const;

  RunFolder folder_;
  std::vector<pid_t> processes_;
  std::vector<Pulse> pulses_;  // in which `ended` means reaped
};

}  // namespace weft
