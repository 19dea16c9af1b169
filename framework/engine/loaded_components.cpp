#include "framework/engine/loaded_components.h"

namespace weft {

LoadedComponents::LoadedComponents(const ModelFolder& folder,
                                   const std::vector<PlannedComponent>& components,
                                   const Layout& layout, Site site, Observer& observer)
    : folder_(&folder), site_(std::move(site)) {
  const Mesh& mesh = site_.mesh;
  // Groups connect first, while no rank is busy reading.
  for (const PlannedComponent& plan : components) {
    Entry& entry =
        entries_.emplace(plan.name, Entry{plan, layout.components.at(plan.name)}).first->second;
    if (takes_steps(plan.role)) {
      entry.group = entry.layout.tp_plan.empty() ? Group() : mesh.tensor();
      if (layout.fsdp && mesh.replicas().size() > 1) {
        entry.stored = std::make_unique<ShardedWeights>(mesh.replicas(), *site_.ops,
                                                        Placement{site_.processor, plan.dtype});
      }
    } else if (!entry.layout.cp_plan.inputs.empty()) {
      entry.bands = std::make_unique<Bands>();
    } else if (!entry.layout.tp_plan.empty() && mesh.rank() < entry.layout.ranks) {
      entry.group = mesh.first(entry.layout.ranks);
    }
  }
  for (const PlannedComponent& plan : components) {
    if (Entry& entry = entries_.at(plan.name); mesh.rank() < entry.layout.ranks) {
      load(entry, observer);
    }
  }
}

void LoadedComponents::load(Entry& entry, Observer& observer) {
  const PlannedComponent& plan = entry.plan;
  observer.begin("loading " + plan.name);
  const Placement placement{site_.processor, plan.dtype};
  ShardLoader loader(*plan.source, *site_.ops, placement,
                     {{entry.layout.tp_plan, entry.group}, entry.stored.get(), entry.bands.get()},
                     plan.attention);
  loader.want(plan.extras);
  loader.quantize_blocks(plan.quantization);
  loader.on_read([&] { observer.poll(); });
  entry.component = plan.make(plan.config, Weights(loader));
  weight_bytes_ += loader.loaded_bytes();
  if (plan.role == Role::transformer) {
    stacks_.experts.push_back({plan.name, &get<Transformer>(plan.name), placement,
                               entry.layout.cp_plan, site_.pieces, entry.stored.get(),
                               plan.replays ? site_.recorder : nullptr});
  } else if (plan.role == Role::controlnet) {
    stacks_.controlnets[plan.name] = {plan.name,    &get<ControlNet>(plan.name),
                                      placement,    entry.layout.cp_plan,
                                      site_.pieces, entry.stored.get()};
  }
}

int64_t LoadedComponents::ranks_of(Role role) const {
  int64_t ranks = 1;
  for (const auto& [name, entry] : entries_) {
    ranks = std::max(ranks, entry.plan.role == role ? entry.layout.ranks : 1);
  }
  return ranks;
}

}  // namespace weft
