#pragma once

#include <list>

#include "framework/engine/layout.h"
#include "framework/sampling/observer.h"

namespace weft {

/// One rank's share of a component, on its device, and as the latest sets of adapters change it.
class HeldComponent {
 public:
  struct Holding {
    const Ops* ops;  // the device's own
    at::Device device;
    TpPlan tp_plan = {};
    Group tensor = {};   // that divides its layers
    Group sharers = {};  // that store its weights among them
    const Bands* bands = nullptr;
    Offload offload = Offload::none;
  };

  /// Reads the weights. The plan outlives it.
  HeldComponent(const PlannedComponent& plan, Holding holding, Observer& observer);

  /// Valid until another set of adapters is asked for.
  const Component& with(const Adapters& adapters, Observer& observer);
  /// Null unless the weights are sharded.
  ShardedWeights* sharded() { return sharded_ ? &*sharded_ : nullptr; }
  int64_t bytes() const;

 private:
  struct Build {
    Adapters adapters;
    std::unique_ptr<Component> component;
    int64_t bytes;
  };

  Placement placement() const { return {holding_.device, plan_->dtype}; }
  Build build(ShardLoader& loader, Adapters adapters, Observer& observer) const;

  const PlannedComponent* plan_;
  Holding holding_;
  std::shared_ptr<const Ops> routed_;
  std::optional<ShardedWeights> sharded_;
  std::optional<WeightStream> streamed_;
  LargeLayers layers_;
  Build base_;
  std::list<Build> adapted_;  // the latest first
};

}  // namespace weft
