#pragma once

#include "framework/planning/forecast.h"

namespace weft {

/// One way to arrange a job, as its busiest rank would fare.
struct Candidate {
  Arrangement arrangement;
  std::string refusal = {};  // why it cannot work; if it is given, nothing else is
  Forecast forecast = {};
  int64_t denoising_bytes = 0;  // the peak of that phase alone, with its own weights
  int64_t needed_bytes = 0;     // the peak, or its mean over the ranks that share a memory
  bool fits = false;
};

/// Decides by dry runs what [parallel] and `model.offload` leave open. It keeps references.
class Planner {
 public:
  Planner(const Job& job, const Blueprint& blueprint, const Registry& registry, Hardware hardware,
          const std::vector<Order>& orders, Observer& observer);

  /// The best arrangement that agrees with the job, once any plan of the user's is checked. It
  /// offloads no more than it must. If a plugin cannot run dry, Ulysses alone, with a warning.
  Arrangement choose(Warnings& warnings);
  /// If that needs more memory than there is: how much, and what would make it fit.
  std::optional<std::string> shortage();
  /// The best first: those that fit in memory by their time, the others by their memory, and then
  /// those that cannot work. With `any_degrees`, also the meshes that the job rules out.
  std::vector<Candidate> candidates(bool any_degrees = false);
  /// By rank.
  std::vector<Forecast> forecast(const Layout& layout);

  const Hardware& hardware() const { return hardware_; }
  /// The memory that one rank should stay within.
  int64_t memory_limit() const;

 private:
  struct Submodules {
    std::set<Role> spread;
    Forecast forecast;
  };

  /// Those of the job, or else the ControlNets, which always gain.
  std::set<Role> usual_modules() const;
  /// Those that the job's other keys allow, the least first.
  std::vector<Offload> offloads() const;
  int64_t memory_sharers() const { return hardware_.is_cpu ? hardware_.ranks_per_machine : 1; }
  Layout lay_out(const Arrangement& arrangement) const;
  /// Each choice of modules that the job allows, the fastest first.
  const std::vector<Submodules>& submodule_choices();
  Candidate weigh(const Degrees& degrees);
  Candidate with_submodules(const Degrees& degrees, bool fsdp);
  /// Under this offloading, which holds for all forecasts from now on.
  Candidate best_under(Offload offload);
  Arrangement best_that_fits();
  /// For a model that cannot run dry.
  Offload offload_by_weights(const Arrangement& arrangement);
  void check_own_plan(const Arrangement& arrangement);

  const Job* job_;
  const ParallelOptions* options_;
  const Blueprint* blueprint_;
  const Registry* registry_;
  Hardware hardware_;
  DryRun dry_run_;
  Offload offload_ = Offload::none;
  std::map<Offload, std::vector<Submodules>> submodules_;
  std::optional<Candidate> chosen_;
};

/// Every mesh of this many ranks, the simpler first.
std::vector<Degrees> meshes_of(int64_t ranks, int64_t widest_cfg);

/// The pieces in which Ulysses sends q, k and v: see ShardedSequence.
inline int64_t overlap_pieces(const ParallelOptions& options, bool is_cpu) {
  return options.overlap == 0 && is_cpu ? 1 : options.overlap;  // its cores do the sending too
}

}  // namespace weft
