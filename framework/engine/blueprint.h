#pragma once

#include "framework/engine/adapter_shelf.h"
#include "framework/engine/attention_choice.h"
#include "framework/engine/device_choice.h"
#include "framework/engine/model_folder.h"
#include "framework/job/job.h"

namespace weft {

enum class MissingWeights : std::uint8_t {
  refuse,
  make_random,  // for a component that has no weight file
  assume,       // even for one that is partly downloaded
};

struct NamedPipeline {
  std::string class_name;
  std::unique_ptr<Pipeline> pipeline;
};

/// The one in whose format noise is drawn: the first transformer, or else the first of all.
template <class Use>
const Use& drawing_component(const std::vector<Use>& uses) {
  const auto transformer = std::ranges::find(uses, Role::transformer, &Use::role);
  return transformer != uses.end() ? *transformer : uses.at(0);
}

/// A job's model, matched with plugins and checked against its files, with no weight read yet.
class Blueprint {
 public:
  Blueprint(const Job& job, const Registry& registry, const ChosenDevice& chosen,
            MissingWeights missing, Phases phases);

  const ModelFolder& folder() const { return folder_; }
  const Registry& registry() const { return *registry_; }
  bool has_real_device() const { return has_real_device_; }
  /// The job's pipeline. If it names none, the folder's own, or the sibling that takes the request.
  const NamedPipeline& pipeline_for(const Settings& request) const;
  bool has(Role role) const {
    return std::ranges::contains(components_, role, &PlannedComponent::role);
  }
  /// Those that the phases need.
  const std::vector<PlannedComponent>& components() const { return components_; }
  /// The components whose weights are random.
  const std::vector<std::string>& random_components() const { return random_components_; }

  /// An adapter that fits the model; null if it is yet to be fetched.
  std::shared_ptr<const Adapter> adapter(const std::string& place, const std::string& file_name,
                                         const PlannedComponent& target) const {
    return adapters_.open(place, file_name, target, components_);
  }
  /// The files of those that have been asked for.
  std::vector<std::filesystem::path> adapter_files() const { return adapters_.files(); }

  /// Whether the pipeline has a transformer, and so a scheduler.
  bool denoises() const { return static_cast<bool>(make_scheduler_); }
  /// The folder's config under the job's [scheduler] table, and under the request's.
  Settings scheduler_config(const Settings& request) const {
    return scheduler_config_.overridden_by(request.table("scheduler"));
  }
  /// Null if the pipeline does not denoise.
  std::unique_ptr<Scheduler> make_scheduler(const Settings& config, const Schedule& schedule,
                                            Warnings& warnings) const {
    return denoises() ? make_scheduler_(config, schedule, warnings) : nullptr;
  }

 private:
  NamedPipeline make_pipeline(const std::string& class_name, const std::string& asker) const;
  /// Of all the pipelines that the requests take.
  std::vector<ComponentUse> uses_of(const std::vector<Settings>& requests) const;
  void find_weights(PlannedComponent& component, const Job& job);

  ModelFolder folder_;
  const Registry* registry_;
  MissingWeights missing_;
  bool has_real_device_;
  bool is_named_;
  NamedPipeline own_;
  mutable std::map<std::string, NamedPipeline> siblings_;  // made as requests call for them
  mutable AdapterShelf adapters_{missing_ == MissingWeights::assume};
  std::vector<PlannedComponent> components_;
  std::vector<std::string> random_components_;
  Settings scheduler_config_;
  SchedulerFactory make_scheduler_;
};

}  // namespace weft
