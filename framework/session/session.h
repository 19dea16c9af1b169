#pragma once

#include "framework/engine/device_choice.h"
#include "framework/engine/report.h"
#include "framework/engine/saved_latents.h"
#include "framework/job/job_document.h"
#include "framework/launch/crew.h"
#include "framework/planning/planner.h"
#include "framework/session/fetching.h"
#include "framework/session/options.h"
#include "framework/session/progress.h"

namespace weft {

/// What the commands share: a job that has passed every check, in one process. With several
/// local ranks, the process that the user started checks the job, and then supervises the others.
class Session {
 public:
  /// With `saved` latents, the one order is to decode them, and only the autoencoder is loaded.
  Session(const Options& options, Crew& crew, MissingWeights missing,
          const SavedLatents* saved = nullptr);

  const Options& options() const { return *options_; }
  const JobDocument& document() const { return received_; }
  const Job& job() const { return job_; }
  Device& device() const { return *chosen_.device; }
  const Blueprint& blueprint() const { return blueprint_; }
  const Layout& layout() const { return *layout_; }
  /// Only in the process that decides.
  Planner& planner() { return *planner_; }
  /// Of a job that is served, only a sample.
  std::vector<Order>& orders() { return orders_; }
  /// Checks a request that comes later, over the job's defaults.
  Order order_for(const nlohmann::json& keys) const;
  /// Says so if that is predicted not to fit in memory. Only in the process that decides.
  std::optional<std::string> shortage_for(const Order& order) const;
  Crew& crew() { return *crew_; }
  Progress& progress() { return progress_; }
  /// Each once, for a command that does not announce its orders.
  void note_warnings_of_orders();

  bool leads() const { return crew_->leads(); }
  bool needs_ranks() const {
    return crew_->is_alone() && job_.parallel.ranks * job_.parallel.replicas > 1;
  }
  Outcome supervise_ranks() const;

  /// Joins the mesh and reads the weights.
  Engine load();
  Layout lay_out(const Arrangement& arrangement) const {
    return {arrangement, job_.parallel, blueprint_, registry_};
  }
  /// Loads on another mesh of these ranks, or on this rank alone. No two have one `name`.
  Engine load_other(const Layout& layout, const std::string& name, Observer& observer);
  Report& report() { return report_; }
  /// Adds every rank's usage and every replica's requests to the report, and writes it if the user
  /// asked for that.
  void finish_report(const Engine& engine);

 private:
  Job agreed_job(const SavedLatents* saved);
  /// The publisher's settings, where there is no job file.
  nlohmann::json recommended_for(const Blueprint& blueprint, const Settings& request) const;
  std::vector<Order> orders_for(const Blueprint& blueprint, const SavedLatents* saved) const;
  /// The checks that need no weights.
  void rehearse(MissingWeights missing, const SavedLatents* saved) const;
  Arrangement agreed_arrangement();
  /// Takes it once.
  const Seat& seat();
  /// The device, and the mesh if there is one.
  std::string place_text() const;

  const Options* options_;
  Crew* crew_;
  Progress progress_;
  JobDocument received_;
  Registry registry_;
  Warnings warnings_;
  ChosenDevice chosen_;
  Job job_;
  Fetching fetching_;
  Blueprint blueprint_;
  std::vector<Order> orders_;
  std::optional<Planner> planner_;
  std::optional<Layout> layout_;
  std::optional<Seat> seat_;
  Report report_;
};

}  // namespace weft
