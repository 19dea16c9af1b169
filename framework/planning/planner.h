#pragma once

#include "framework/planning/forecast.h"

namespace weft {

/// One way to arrange a job, as its busiest rank would fare.
struct Candidate {
  Arrangement arrangement;
  std::string refusal = {};  // why it cannot work; if it is given, nothing else is
  Forecast forecast = {};
  bool fits = false;  // in memory
};

/// Decides what a job's [parallel] table leaves open, by dry runs. It keeps references.
class Planner {
 public:
  Planner(const ParallelOptions& options, const Blueprint& blueprint, const Registry& registry,
          Hardware hardware, const std::vector<Order>& orders, Observer& observer);

  /// The best arrangement that agrees with the job, once any plan of the user's is checked. If a
  /// plugin cannot run dry, Ulysses alone, with a warning.
  Arrangement choose(Warnings& warnings);
  /// The best first: those that fit in memory by their time, the others by their memory, and then
  /// those that cannot work. With `any_degrees`, also the meshes that the job rules out.
  std::vector<Candidate> candidates(bool any_degrees = false);
  /// By rank.
  std::vector<Forecast> forecast(const Layout& layout);

  const Hardware& hardware() const { return hardware_; }
  /// The memory that one rank may take.
  int64_t memory_limit() const;

 private:
  struct Submodules {
    std::set<Role> spread;
    Forecast forecast;
  };

  /// Those of the job, or else the ControlNets, which always gain.
  std::set<Role> usual_modules() const;
  Layout lay_out(const Arrangement& arrangement) const;
  /// Each choice of modules that the job allows, the fastest first.
  const std::vector<Submodules>& submodule_choices();
  Candidate weigh(const Degrees& degrees);
  Candidate with_submodules(const Degrees& degrees, bool fsdp);
  Arrangement best_for_ranks(Warnings& warnings);
  void check_own_plan(const Arrangement& arrangement);

  const ParallelOptions* options_;
  const Blueprint* blueprint_;
  const Registry* registry_;
  Hardware hardware_;
  DryRun dry_run_;
  std::vector<Submodules> submodules_;
};

/// The pieces in which Ulysses sends q, k and v: see ShardedSequence.
inline int64_t overlap_pieces(const ParallelOptions& options, bool is_cpu) {
  return options.overlap == 0 && is_cpu ? 1 : options.overlap;  // its cores do the sending too
}

}  // namespace weft
