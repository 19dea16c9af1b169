#pragma once

#include <set>

#include "framework/adapters/adapter.h"
#include "framework/decoding/tile_grid.h"
#include "framework/engine/op_choice.h"
#include "framework/weights/shard_loader.h"
#include "weft/registrar.h"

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

}  // namespace weft
