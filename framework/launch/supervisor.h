#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "framework/launch/referee.h"
#include "framework/system/scratch_folder.h"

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

/// Which ranks to start, and how.
struct Muster {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  int64_t first = 0;
  int64_t count;
  int64_t total;  // on this machine, with those of other supervisors
  std::chrono::seconds timeout;
  /// For each rank, a socket to be its standard input. Such ranks heed that alone: not Ctrl-C or
  /// SIGTERM, which a terminal or a service manager sends to every process.
  std::vector<int> lines = {};
};

/// Starts ranks, and sees that none outlives this object, or the thread that made it.
class Supervisor {
 public:
  /// The ranks follow what this process has decided.
  Supervisor(const Muster& muster, const nlohmann::json& decisions);
  ~Supervisor() { end_ranks(); }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Success when all ranks have succeeded, or the cause of the first failure; until then nothing.
  /// It must be asked several times a second.
  std::optional<Outcome> examine(bool have_work = true);
  /// Waits for that, and passes Ctrl-C on.
  Outcome run();

 private:
  pid_t start(int64_t rank, Muster muster) const;
  /// Brings a running rank's pulse up to date, and reaps it if it has ended.
  void take_pulse(int64_t rank);
  void signal_ranks(int signal) const;
  void end_ranks() const;

  ScratchFolder scratch_;
  RunFolder folder_{scratch_.path()};
  int64_t first_;
  std::vector<pid_t> processes_;
  std::vector<Pulse> pulses_;  // in which `ended` means reaped
  WakefulClock clock_;
  Referee referee_;
};

}  // namespace weft
