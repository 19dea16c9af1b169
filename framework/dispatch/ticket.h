#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>

#include "framework/launch/outcome.h"
#include "framework/system/scratch_folder.h"
#include "weft/error.h"

namespace weft {

/// What a request that has passed its checks will make.
struct Summary {
  std::string format;  // an extension, without its dot
  int64_t width = 0;
  int64_t height = 0;
  int64_t frames = 1;
  double frame_rate = 0;  // of a video
  int64_t steps = 0;      // of each result
  int64_t count = 1;
  int64_t seed = 0;
  Warnings warnings = {};
};

struct CheckedRequest {
  nlohmann::json keys;
  Summary summary;
  std::shared_ptr<ScratchFolder> inputs = nullptr;  // goes when no rank can read it any more
};

enum class Phase : std::uint8_t { queued, running, completed, failed, cancelled };

/// As OpenAI names the states of a video.
std::string phase_name(Phase phase);

/// How far a request has come.
struct Standing {
  bool has_ended() const { return phase > Phase::running; }

  Phase phase = Phase::queued;
  std::string stage = {};  // "encoding", "denoising" or "decoding", while it runs
  int64_t step = 0;        // how many are done, of all its results
  double waited = 0;       // the seconds in the queue
  double seconds = 0;      // from its submission to its latest change
  Outcome failure = {};
};

/// Follows a request that was submitted, and owns its results. Any thread may use it. Once it has
/// ended, it changes no more.
class Ticket {
 public:
  /// Hears of each change, in order. It must not call the ticket.
  using Listener = std::function<void(const Standing&)>;

  Ticket(Summary summary, std::shared_ptr<ScratchFolder> results, Listener listener);

  const Summary& summary() const { return summary_; }
  Standing standing() const;
  /// The seconds since its submission.
  double age() const;
  /// Returns when it has ended, or after the limit.
  Standing await_end(std::chrono::milliseconds limit) const;

  /// Holds a result once the request has completed.
  std::filesystem::path file(int64_t index) const;
  /// Of a completed request: a result's entry, as in the report of `weft run`.
  const nlohmann::json& report(int64_t index) const { return reports_.at(index); }

  void advance(int64_t index, const std::string& stage, int64_t step);
  void complete(int64_t index, nlohmann::json report);
  void fail(const Outcome& failure);
  /// Returns false if it had ended.
  bool cancel();

 private:
  using Clock = std::chrono::steady_clock;

  bool change(const std::function<void()>& edit);

  Summary summary_;
  std::filesystem::path folder_;
  Listener listener_;
  Clock::time_point submitted_ = Clock::now();

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  std::shared_ptr<ScratchFolder> results_;
  Standing standing_;
  std::vector<int64_t> steps_;
  std::vector<nlohmann::json> reports_;
};

}  // namespace weft
