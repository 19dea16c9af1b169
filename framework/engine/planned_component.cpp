#include "framework/engine/planned_component.h"

#include "framework/adapters/adapted_loader.h"

namespace weft {

namespace {

const Ops& plain_ops() {
  static const Ops ops;
  return ops;
}

}  // namespace

std::unique_ptr<Component> PlannedComponent::build(ShardLoader& loader) const {
  loader.want(extras);
  auto component = make(config, Weights(loader));
  loader.finish();
  return component;
}

void PlannedComponent::rehearse_with(const Adapters& adapters) const {
  const LargeLayers none;
  AdaptedSource adapted(*source, name, names, adapters, /*hollow=*/true);
  AdaptedLoader loader(adapted, none, plain_ops(), {at::kMeta, dtype}, {}, attention);
  build(loader);
}

std::unique_ptr<Component> PlannedComponent::rehearse(const TpPlan& plan, int64_t degree) const {
  ShardLoader loader(*source, plain_ops(), {at::kMeta, dtype}, {{plan, Group(0, degree)}},
                     attention);
  auto hollow = build(loader);
  if (quantization != Quantization::none && !loader.has_blocks()) {
    throw InputError("model.quantize: ", class_name,
                     " has no linear layer in a numbered block, such as blocks.0");
  }
  return hollow;
}

}  // namespace weft
