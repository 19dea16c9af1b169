#pragma once

#include <atomic>
#include <chrono>

#include "framework/hub/downloads.h"
#include "framework/launch/pulse.h"
#include "framework/sampling/observer.h"

namespace weft {

/// Progress and notes on standard error: a bar on a terminal, and occasional lines in a log. It
/// also tells the vitals of every advance, and stops the work after Ctrl-C.
class Progress : public Observer, public DownloadObserver {
 public:
  /// Only the leading rank speaks.
  Progress(bool speaks, Vitals& vitals);
  ~Progress() override { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void begin(const std::string& stage) override;
  void stepped(int64_t done, int64_t total) override;
  void decoded(const std::string& unit, int64_t done, int64_t total) override;
  void poll() override;
  void downloaded(const DownloadState& state) override;

  /// For a replica's first rank, whose lines are mixed with other processes': there is no bar.
  void speak_among_others(const std::string& prefix);
  /// For hundreds of runs: a log gets no line for each one's first step.
  void expect_many_runs() { logs_first_steps_ = false; }
  /// A line that stays. Any thread may write one.
  void note(const std::string& line) override;
  /// Takes the bar off the terminal.
  void clear() const;

 private:
  using Clock = std::chrono::steady_clock;

  void show_bar(const std::string& unit, int64_t done, int64_t total);
  /// In a log, a line that is not `due` is shown only now and then.
  void show(double share, const std::string& text, bool due = false);

  std::string prefix_;
  bool speaks_;
  bool terminal_;
  bool logs_first_steps_ = true;
  Vitals* vitals_;
  Clock::time_point bar_start_;
  std::atomic<Clock::time_point> last_line_;
};

}  // namespace weft
