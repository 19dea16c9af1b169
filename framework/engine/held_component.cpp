#include "framework/engine/held_component.h"

#include "framework/adapters/adapted_loader.h"

namespace weft {

HeldComponent::HeldComponent(const PlannedComponent& plan, Holding holding, Observer& observer)
    : plan_(&plan), holding_(std::move(holding)) {
  if (plan.ops) {
    routed_ = plan.ops->over(*holding_.ops);
    holding_.ops = routed_.get();
  }
  Keeping keeping;
  if (holding_.offload == Offload::blocks && plan.role != Role::autoencoder) {
    keeping.streamed = &streamed_.emplace(*holding_.ops, holding_.device);
  } else if (holding_.sharers.size() > 1) {
    keeping.sharded = &sharded_.emplace(holding_.sharers, *holding_.ops, holding_.device);
  }
  ShardLoader loader(*plan.source, *holding_.ops, placement(),
                     {{holding_.tp_plan, holding_.tensor}, keeping, holding_.bands},
                     plan.attention);
  base_ = build(loader, {}, observer);
  layers_ = loader.large_layers();
}

HeldComponent::Build HeldComponent::build(ShardLoader& loader, Adapters adapters,
                                          Observer& observer) const {
  loader.quantize_blocks(plan_->quantization);
  loader.on_read([&] { observer.poll(); });
  auto component = plan_->build(loader);
  return {std::move(adapters), std::move(component), loader.loaded_bytes()};
}

const Component& HeldComponent::with(const Adapters& adapters, Observer& observer) {
  constexpr size_t kSetsKept = 4;
  const Adapters own = adapters_of(plan_->name, adapters);
  if (own.empty()) {
    return *base_.component;
  }
  if (const auto kept = std::ranges::find(adapted_, own, &Build::adapters);
      kept != adapted_.end()) {
    adapted_.splice(adapted_.begin(), adapted_, kept);
    return *kept->component;
  }
  if (adapted_.size() == (holding_.offload == Offload::none ? kSetsKept : 1)) {
    adapted_.pop_back();
  }
  AdaptedSource source(*plan_->source, plan_->name, plan_->names, own, holding_.device.is_meta());
  AdaptedLoader loader(source, layers_, *holding_.ops, placement(),
                       {holding_.tp_plan, holding_.tensor}, plan_->attention);
  return *adapted_.emplace_front(build(loader, own, observer)).component;
}

int64_t HeldComponent::bytes() const {
  int64_t sum = base_.bytes;
  for (const Build& each : adapted_) {
    sum += each.bytes;
  }
  return sum;
}

}  // namespace weft
