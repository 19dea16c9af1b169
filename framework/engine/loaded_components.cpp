#include "framework/engine/loaded_components.h"

namespace weft {
namespace {

/// The encoders run together, and so does one expert with the ControlNets.
bool run_together(Role one, Role other) {
  return one == other ? one != Role::transformer : takes_steps(one) && takes_steps(other);
}

}  // namespace

LoadedComponents::LoadedComponents(const ModelFolder& folder,
                                   const std::vector<PlannedComponent>& components,
                                   const Layout& layout, Site site, std::function<void()> release,
                                   Observer& observer)
    : folder_(&folder),
      site_(std::move(site)),
      offload_(layout.offload),
      release_(std::move(release)) {
  // Groups connect first, while no rank is busy reading.
  for (const PlannedComponent& plan : components) {
    Entry& entry =
        entries_.emplace(plan.name, Entry{plan, layout.components.at(plan.name)}).first->second;
    if (!takes_steps(plan.role) && !entry.layout.cp_plan.inputs.empty()) {
      entry.bands = std::make_unique<Bands>();
    }
    if (site_.mesh.rank() < entry.layout.ranks) {
      entry.holding = holding_of(entry, layout.fsdp);
    }
    if (plan.role == Role::transformer) {
      experts_.push_back(plan.name);
    }
  }
  for (const PlannedComponent& plan : components) {
    if (Entry& entry = entries_.at(plan.name); entry.holding && offload_ == Offload::none) {
      load(entry, observer);
    }
  }
}

HeldComponent::Holding LoadedComponents::holding_of(const Entry& entry, bool fsdp) const {
  const Mesh& mesh = site_.mesh;
  const bool steps = takes_steps(entry.plan.role);
  HeldComponent::Holding holding{site_.ops, site_.processor, entry.layout.tp_plan};
  if (!holding.tp_plan.empty()) {
    holding.tensor = steps ? mesh.tensor() : mesh.first(entry.layout.ranks);
  }
  if (steps && fsdp) {
    holding.sharers = mesh.sharers();
  }
  holding.bands = entry.bands.get();
  holding.offload = offload_;
  return holding;
}

void LoadedComponents::load(Entry& entry, Observer& observer) {
  observer.begin("loading " + entry.plan.name);
  if (offload_ != Offload::none) {
    for (auto& [name, other] : entries_) {
      if (!run_together(entry.plan.role, other.plan.role)) {
        other.held.reset();
      }
    }
    release_();
  }
  entry.held = std::make_shared<HeldComponent>(entry.plan, entry.holding.value(), observer);
  release_();
  count_weights();
  // What is not of its kind should show before the first prompt is encoded.
  if (entry.plan.role == Role::transformer) {
    get<Transformer>(entry.plan.name, observer, "");
  } else if (entry.plan.role == Role::controlnet) {
    get<ControlNet>(entry.plan.name, observer, "");
  }
}

void LoadedComponents::count_weights() {
  int64_t sum = 0;
  for (const auto& [name, entry] : entries_) {
    sum += entry.held ? entry.held->bytes() : 0;
  }
  weight_bytes_ = std::max(weight_bytes_, sum);
}

std::shared_ptr<const Component> LoadedComponents::component(const std::string& name,
                                                             Observer& observer,
                                                             const char* stage) {
  Entry& entry = entries_.at(name);
  if (!entry.held) {
    load(entry, observer);
    observer.begin(stage);
  }
  const Component& adapted = entry.held->with(adapters_, observer);
  count_weights();
  return {entry.held, &adapted};
}

void LoadedComponents::adapt(Adapters adapters, Observer& observer) {
  adapters_ = std::move(adapters);
  for (const auto& [name, entry] : entries_) {
    if (entry.held) {
      component(name, observer, "");
    }
  }
}

template <class Model>
Stack<Model> LoadedComponents::stack(const std::string& name, Observer& observer) {
  const Entry& own = entry(name);
  auto model = get<Model>(name, observer, "denoising");
  return {name,
          std::move(model),
          {site_.processor, own.plan.dtype},
          own.layout.cp_plan,
          site_.pieces,
          own.held->sharded(),
          own.plan.replays ? site_.recorder : nullptr};
}

Stacks LoadedComponents::stacks(Observer& observer) {
  // A rank that has no other component must drop them too, or it would gather sharded weights
  // ahead of the ranks that start afresh.
  const std::shared_ptr<void> unload(nullptr, [this](void* /*nothing*/) {
    for (auto& [name, entry] : entries_) {
      if (offload_ != Offload::none && takes_steps(entry.plan.role)) {
        entry.held.reset();
      }
    }
  });
  return {experts_,
          {site_.processor, entry(experts_.at(0)).plan.dtype},
          [&, unload](const std::string& name) { return stack<Transformer>(name, observer); },
          [&](const std::string& name) { return stack<ControlNet>(name, observer); }};
}

int64_t LoadedComponents::ranks_of(Role role) const {
  int64_t ranks = 1;
  for (const auto& [name, entry] : entries_) {
    ranks = std::max(ranks, entry.plan.role == role ? entry.layout.ranks : 1);
  }
  return ranks;
}

}  // namespace weft
