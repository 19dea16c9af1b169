#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "framework/launch/outcome.h"

namespace weft {

constexpr std::chrono::milliseconds kPulseInterval{100};

/// What a rank says of itself. The default stands for one that has not arrived.
struct Pulse {
  std::vector<uint8_t> encode() const;
  /// Throws if the bytes do not start with a pulse.
  static Pulse decode(std::span<const uint8_t> bytes);

  bool has_arrived() const { return progress > 0; }
  /// Whether it tells of a failure that no other rank caused.
  bool is_culprit() const {
    return outcome.status == Outcome::kFailed || outcome.status == Outcome::kBadInput;
  }

  int64_t beats = 0;     // grows for as long as the process runs
  int64_t progress = 0;  // grows as the work advances
  std::string stage = {};
  bool waits = false;  // for other ranks
  bool interrupted = false;
  bool ended = false;
  Outcome outcome = {};
  std::string advice = {};  // to end the message with, if the run fails now
};

/// This process's pulse. The work writes it, and another thread takes it.
class Vitals {
 public:
  /// For a new stage, advice or outcome, which should be known even if the process is then killed.
  void on_news(std::function<void()> tell) { tell_ = std::move(tell); }

  void advance();
  /// "loading vae", "denoising".
  void begin(const std::string& stage);
  /// What to add to the message if the run fails from now on, for whatever reason.
  void advise(const std::string& advice);
  void end(const Outcome& outcome);

  /// Makes a call that is spent waiting for other ranks, although it is no collective.
  template <class Call>
  auto waiting(const Call& call) {
    const Wait wait(*this);
    return call();
  }

  Pulse take_pulse();

 private:
  class Wait {
   public:
    explicit Wait(Vitals& vitals) : vitals_(&vitals) { vitals_->set_waits(true); }
    ~Wait() { vitals_->set_waits(false); }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;

   private:
    Vitals* vitals_;
  };

  void set_waits(bool waits);
  /// Any change is progress too.
  void change(const std::function<void(Pulse&)>& edit);

  std::function<void()> tell_ = [] {};
  std::mutex mutex_;
  Pulse pulse_{.progress = 1, .stage = "starting"};
};

}  // namespace weft
