#pragma once

#include <optional>

#include "framework/launch/pulse.h"
#include "framework/launch/wakeful_clock.h"

namespace weft {

/// How long the run waits for a rank.
struct Patience {
  /// For any sign of life from a rank that has given one before.
  static constexpr std::chrono::seconds kSilence{7};
  /// For ranks to finish a file after Ctrl-C, and for the cause of a lost connection to show.
  static constexpr std::chrono::seconds kGrace{3};
  static constexpr std::chrono::seconds kUsualArrival{300};

  std::chrono::seconds arrival;
  std::chrono::seconds progress;
};

/// Follows the pulses of all ranks, and decides when the run is over and which rank is to blame.
class Referee {
 public:
  using Time = WakefulClock::Time;

  /// `silence` says what it means when a rank's beats cease.
  Referee(int64_t ranks, Patience patience, std::string silence);

  /// Takes each rank's latest pulse. Returns nothing while the run should go on.
  std::optional<Outcome> judge(std::span<const Pulse> pulses, Time now);
  /// For ranks that have had nothing to do until now, and so have not stalled.
  void excuse(Time now);

 private:
  struct Record {
    Pulse pulse = {};
    Time heard = {};
    Time advanced = {};
  };
  /// Ctrl-C or a lost connection. Either may only follow from the death of another rank.
  struct Symptom {
    Outcome outcome;
    Time since;
  };

  void record(std::span<const Pulse> pulses);
  void note_symptom();
  std::vector<int64_t> ranks_where(bool (*holds)(const Pulse&)) const;

  // The rules, of which the first that applies gives the ruling.
  std::optional<Outcome> failure() const;
  std::optional<Outcome> silence() const;
  std::optional<Outcome> ending() const;
  std::optional<Outcome> absence() const;
  std::optional<Outcome> stall() const;

  Patience patience_;
  std::string silence_;
  std::vector<Record> records_;
  std::optional<Symptom> symptom_;
  Time now_{};
};

/// A rank's own failure, with its name and its stage.
Outcome blame(int64_t rank, const Pulse& pulse);

Outcome silence_of(int64_t rank, const std::string& meaning);

/// Adds a rank's advice to a failure, unless its message already has it.
Outcome with_advice(Outcome outcome, const std::string& advice);

}  // namespace weft
