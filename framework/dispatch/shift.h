#pragma once

#include <map>
#include <stop_token>

#include "framework/dispatch/backlog.h"
#include "framework/dispatch/line.h"
#include "framework/launch/supervisor.h"

namespace weft {

/// One replica's ranks, from their start to their end. It hands them one piece at a time, and the
/// next while the file of the last is still being written.
class Shift {
 public:
  /// `on_ready` hears when the ranks have loaded the model, and when they are lost.
  Shift(Muster muster, const nlohmann::json& decisions, int64_t replica, Backlog& backlog,
        std::function<void(bool)> on_ready);

  /// Until it is stopped, or the ranks can go on no longer. Then it says why, and has failed what
  /// they were making.
  Outcome run(const std::stop_token& stop);

 private:
  struct Turn {
    int64_t number;
    Piece piece;
    int64_t step = 0;
    bool has_begun = false;
    bool is_cancelled = false;
  };

  Outcome work(const std::stop_token& stop);
  bool all_rest() const;
  void hand_out();
  void pass_on_cancellation();
  void listen();
  void hear(int64_t rank, const nlohmann::json& message);
  /// Ends the turn once all ranks rest. Returns the failure, if one has left them out of step.
  std::optional<Outcome> end_turn();

  Backlog* backlog_;
  const Bell* bell_;
  std::function<void(bool)> on_ready_;
  std::deque<Line> lines_;
  std::optional<Supervisor> supervisor_;
  WakefulClock clock_;

  bool is_loaded_ = false;
  bool is_cut_off_ = false;
  std::vector<std::optional<Outcome>> rests_;  // by rank: how its part of the turn ended
  std::optional<WakefulClock::Time> failed_at_;
  int64_t turns_ = 0;
  std::optional<Turn> turn_;
  std::map<int64_t, Piece> unwritten_;  // by the number of their turn
};

}  // namespace weft
