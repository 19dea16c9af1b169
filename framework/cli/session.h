#pragma once

#include "framework/cli/options.h"
#include "framework/cli/progress.h"
#include "framework/engine/device_choice.h"
#include "framework/engine/report.h"
#include "framework/engine/saved_latents.h"
#include "framework/job/job_document.h"
#include "framework/launch/supervisor.h"

namespace weft {

/// What the commands share: a job that has passed every check, in one process. With several
/// ranks, the process that the user started checks the job, and then supervises the others.
class Session {
 public:
  /// With `saved` latents, the one order is to decode them, and only the autoencoder is loaded.
  Session(const Options& options, MissingWeights missing, const SavedLatents* saved = nullptr);

  const Options& options() const { return *options_; }
  const Blueprint& blueprint() const { return blueprint_; }
  std::vector<Order>& orders() { return orders_; }
  Progress& progress() { return progress_; }

  /// Whether this is the process that the user started.
  bool is_original() const { return !rendezvous_; }
  bool leads() const { return !rendezvous_ || rendezvous_->rank == 0; }
  bool needs_ranks() const { return is_original() && job_.degrees.ranks() > 1; }
  Outcome supervise_ranks() const;
  /// What the supervisor adds to its message if the run fails from now on, for whatever reason.
  void leave_advice(const std::string& advice) const;

  /// Joins the mesh and reads the weights.
  Engine load();
  Report& report() { return report_; }
  /// Adds every rank's usage to the report, and writes it if the user asked for that.
  void finish_report(const Engine& engine);

 private:
  const Options* options_;
  std::optional<Rendezvous> rendezvous_;
  Progress progress_;
  JobDocument document_;
  Job job_;
  Registry registry_;
  Warnings warnings_;
  ChosenDevice chosen_;
  Blueprint blueprint_;
  std::vector<Order> orders_;
  Report report_;
};

}  // namespace weft
