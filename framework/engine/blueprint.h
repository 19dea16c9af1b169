#pragma once

#include <set>

#include "framework/adapters/adapter.h"
#include "framework/decoding/tile_grid.h"
#include "framework/engine/attention_choice.h"
#include "framework/engine/device_choice.h"
#include "framework/engine/model_folder.h"
#include "framework/engine/op_choice.h"
#include "framework/job/job.h"
#include "framework/weights/shard_loader.h"

namespace weft {

/// Whether the role's components take part in the steps.
inline bool takes_steps(Role role) { return role == Role::transformer || role == Role::controlnet; }

struct PlannedComponent {
  /// Builds it from tensors without values, to find every fault in its files and in a TP plan.
  std::unique_ptr<Component> rehearse(const TpPlan& plan = {}, int64_t degree = 1) const;
  /// The same for the faults of adapters, which must all change it.
  void rehearse_with(const Adapters& adapters) const;
  /// Throws if a tensor or a rule is left over.
  std::unique_ptr<Component> build(ShardLoader& loader) const;

  std::string name;
  std::string class_name;
  Role role;
  at::ScalarType dtype;
  Settings config;
  ComponentFactory make;
  std::shared_ptr<TensorSource> source;
  AttentionChooser attention;
  std::optional<OpChoice> ops;  // none in a dry run
  std::vector<std::string> extras;
  std::optional<TileGrid> tiles = {};  // of an autoencoder that decodes in tiles
  int64_t blocks = 0;                  // of a transformer
  Quantization quantization = Quantization::none;
  bool replays = false;                           // its blocks, as graphs
  std::set<std::string> attention_backends = {};  // that its layers get
  NameTable names = {};
  std::filesystem::path stored_in = {};  // a folder or a file; empty if the weights are random
};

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
            MissingWeights missing = MissingWeights::refuse, Phases phases = Phases::all);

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

  /// An adapter that fits the model; null if it is yet to be fetched. Each
  /// is opened and checked once.
  std::shared_ptr<const Adapter> adapter(const std::string& place, const std::string& file_name,
                                         const PlannedComponent& target) const;
  /// The files of those that have been asked for.
  std::vector<std::filesystem::path> adapter_files() const;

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
  mutable std::map<std::array<std::string, 3>, std::shared_ptr<const Adapter>> adapters_;
  std::vector<PlannedComponent> components_;
  std::vector<std::string> random_components_;
  Settings scheduler_config_;
  SchedulerFactory make_scheduler_;
};

}  // namespace weft
