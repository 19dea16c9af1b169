#pragma once

#include "framework/decoding/tile_grid.h"
#include "framework/engine/model_folder.h"
#include "framework/job/job.h"
#include "framework/weights/shard_loader.h"

namespace weft {

struct PlannedComponent {
  /// Builds it from tensors without values, to find every fault in its files and in a TP plan.
  std::unique_ptr<Component> rehearse(const TpPlan& plan = {}, int64_t degree = 1) const;

  std::string name;
  std::string class_name;
  Role role;
  at::ScalarType dtype;
  Settings config;
  ComponentFactory make;
  std::shared_ptr<TensorSource> source;
  AttentionChooser attention;
  std::optional<TileGrid> tiles = {};  // of an autoencoder that decodes in tiles
};

enum class MissingWeights : std::uint8_t {
  refuse,
  make_random,  // for a component that has no weight file
  assume,       // even for one that is partly downloaded
};
enum class Phases : std::uint8_t { all, decoding };

/// A job's model, matched with plugins and checked against its files, with no weight read yet.
class Blueprint {
 public:
  Blueprint(const Job& job, const Registry& registry, const Device& device,
            MissingWeights missing = MissingWeights::refuse, Phases phases = Phases::all);

  const ModelFolder& folder() const { return folder_; }
  const std::string& pipeline_class() const { return pipeline_class_; }
  const Pipeline& pipeline() const { return *pipeline_; }
  /// Those that the phases need.
  const std::vector<PlannedComponent>& components() const { return components_; }
  /// The components whose weights are random.
  const std::vector<std::string>& random_components() const { return random_components_; }

  /// The folder's scheduler config under the job's [scheduler] table.
  const Settings& scheduler_config() const { return scheduler_config_; }
  const SchedulerFactory& make_scheduler() const { return make_scheduler_; }

 private:
  ModelFolder folder_;
  std::string pipeline_class_;
  std::unique_ptr<Pipeline> pipeline_;
  std::vector<PlannedComponent> components_;
  std::vector<std::string> random_components_;
  Settings scheduler_config_;
  SchedulerFactory make_scheduler_;
};

}  // namespace weft
