#include "framework/engine/layout.h"

namespace weft {
namespace {

/// Finds a component's plans: the job's, or those of the planners for its class.
class Plans {
 public:
  Plans(const PlannedComponent& component, ParallelOptions options, const Registry& registry)
      : component_(&component), options_(std::move(options)), registry_(&registry) {}

  /// How to begin a message about a plan that is not the default.
  std::string origin() const {
    for (const char* key : {"tp_plan", "tp_planner", "cp_plan", "cp_planner"}) {
      if (options_.table.set_by_user(key)) {
        return concat("with parallel.", key, ": ");
      }
    }
    return "";
  }

  bool has_cp_plan() const {
    return options_.cp_plan || options_.cp_planner ||
           registry_->has_planner<CpPlanner>(component_->class_name);
  }

  CpPlan cp_plan() const {
    return options_.cp_plan
               ? *options_.cp_plan
               : planner<CpPlanner>(options_.cp_planner, "parallel.cp_planner",
                                    "parallel.ulysses and parallel.ring")(component_->config);
  }

  /// The prefix of a transformer's planner may fit its autoencoder's name too.
  bool allows_bands() const {
    try {
      return has_cp_plan() && cp_plan() == plan_of_bands();
    } catch (const InputError&) {
      return false;
    }
  }

  /// Checked against the component's layers.
  TpPlan tp_plan(int64_t degree) const {
    TpPlan plan = options_.tp_plan
                      ? *options_.tp_plan
                      : planner<TpPlanner>(options_.tp_planner, "parallel.tp_planner",
                                           "parallel.tensor")(component_->config, degree);
    component_->rehearse(plan, degree);
    return plan;
  }

  /// The greatest degree of TP up to `limit` that works. If it `divides`, a factor of the limit.
  int64_t widest_tp(int64_t limit, bool divides) const {
    for (int64_t degree = limit; degree > 1; --degree) {
      try {
        if (!divides || limit % degree == 0) {
          tp_plan(degree);
          return degree;
        }
      } catch (const InputError&) {
        continue;
      }
    }
    return 1;
  }

 private:
  template <class Planner>
  Planner planner(const std::optional<std::string>& name, const char* name_key,
                  const char* degree_key) const {
    return name ? registry_->get<Planner>(*name, name_key)
                : registry_->planner<Planner>(component_->class_name, degree_key);
  }

  const PlannedComponent* component_;
  ParallelOptions options_;
  const Registry* registry_;
};

/// The mesh of as many ranks that is nearest to one that cannot work.
Degrees nearest_that_works(Degrees degrees, const Plans& plans) {
  const int64_t ranks = degrees.ranks();
  if (plans.has_cp_plan()) {
    degrees.tensor = plans.widest_tp(degrees.tensor, /*divides=*/true);
    degrees.ulysses *= ranks / degrees.ranks();
    return degrees;
  }
  return {.cfg = degrees.cfg, .tensor = plans.widest_tp(ranks / degrees.cfg, /*divides=*/false)};
}

ComponentLayout lay_out_transformer(const Plans& plans, const Degrees& degrees) {
  ComponentLayout layout{degrees.ranks()};
  try {
    if (degrees.tensor > 1) {
      layout.tp_plan = plans.tp_plan(degrees.tensor);
    }
    // CFG's ranks divide the tokens of a request that has just one branch.
    if (degrees.sequence() > 1 || (degrees.cfg > 1 && plans.has_cp_plan())) {
      layout.cp_plan = plans.cp_plan();
    }
  } catch (const InputError& error) {
    const Degrees other = nearest_that_works(degrees, plans);
    throw InputError(plans.origin(), error.what(),
                     other == degrees ? "" : ". This mesh would work: " + other.text());
  }
  return layout;
}

/// What its planners cannot divide, each rank computes whole.
ComponentLayout lay_out_controlnet(const Plans& plans, const Degrees& degrees) {
  ComponentLayout layout{degrees.ranks()};
  if (degrees.tensor > 1 && plans.widest_tp(degrees.tensor, /*divides=*/true) == degrees.tensor) {
    layout.tp_plan = plans.tp_plan(degrees.tensor);
  }
  if (degrees.ranks() > degrees.tensor && plans.has_cp_plan()) {
    layout.cp_plan = plans.cp_plan();
  }
  return layout;
}

ComponentLayout lay_out_encoder(const Plans& plans, int64_t ranks) {
  const int64_t degree = plans.widest_tp(ranks, /*divides=*/false);
  return {degree, degree > 1 ? plans.tp_plan(degree) : TpPlan()};
}

ComponentLayout lay_out_autoencoder(const PlannedComponent& component, const Plans& plans,
                                    int64_t ranks) {
  if (ranks > 1 && plans.allows_bands()) {
    return {.ranks = ranks, .cp_plan = plan_of_bands()};
  }
  return {component.tiles && !component.tiles->noisy ? ranks : 1};
}

}  // namespace

Layout::Layout(int64_t ranks, std::set<Role> spread, const Blueprint& blueprint,
               const Registry& registry)
    : Arrangement{.degrees = {.ulysses = ranks}, .modules = std::move(spread)} {
  for (const PlannedComponent& component : blueprint.components()) {
    const Plans plans(component, {}, registry);
    const int64_t most = modules.contains(component.role) ? ranks : 1;
    if (component.role == Role::text_encoder) {
      components[component.name] = lay_out_encoder(plans, most);
    } else if (component.role == Role::autoencoder) {
      components[component.name] = lay_out_autoencoder(component, plans, most);
    }
  }
}

Layout::Layout(const Arrangement& arrangement, const ParallelOptions& options,
               const Blueprint& blueprint, const Registry& registry)
    : Layout(arrangement.degrees.ranks(), arrangement.modules, blueprint, registry) {
  degrees = arrangement.degrees;
  fsdp = arrangement.fsdp;
  offload = arrangement.offload;
  // A misspelt name is an error on any mesh.
  if (options.cp_planner) {
    registry.get<CpPlanner>(*options.cp_planner, "parallel.cp_planner");
  }
  if (options.tp_planner) {
    registry.get<TpPlanner>(*options.tp_planner, "parallel.tp_planner");
  }
  for (const PlannedComponent& component : blueprint.components()) {
    if (component.role == Role::transformer) {
      components[component.name] = lay_out_transformer({component, options, registry}, degrees);
    } else if (component.role == Role::controlnet) {
      components[component.name] = modules.contains(component.role)
                                       ? lay_out_controlnet({component, {}, registry}, degrees)
                                       : ComponentLayout{degrees.ranks()};
    }
  }
}

Warnings idle_keys(const ParallelOptions& options, const Layout& layout,
                   const Blueprint& blueprint) {
  Warnings warnings;
  const auto idle = [&](const char* key, bool is_idle, const std::string& reason) {
    if (is_idle && options.table.set_by_user(key)) {
      warnings.push_back(concat("parallel.", key, " has no effect ", reason));
    }
  };
  const Degrees& degrees = layout.degrees;
  const bool alone = degrees.ranks() == degrees.tensor;
  for (const char* key : {"cp_plan", "cp_planner"}) {
    idle(key, alone, "unless ranks divide the tokens");
  }
  for (const char* key : {"tp_plan", "tp_planner"}) {
    idle(key, degrees.tensor == 1, "unless parallel.tensor is above 1");
  }
  idle("fsdp", layout.fsdp && alone, "unless cfg, ulysses or ring is above 1");
  idle("overlap", options.overlap > 1 && degrees.ulysses == 1,
       "unless parallel.ulysses is above 1");
  for (const PlannedComponent& component : blueprint.components()) {
    idle("modules",
         layout.modules.contains(component.role) && layout.components.at(component.name).ranks == 1,
         concat("on ", component.name, ", which runs on one rank"));
  }
  idle("modules", layout.modules.contains(Role::controlnet) && !blueprint.has(Role::controlnet),
       "on controlnet: the job has none");
  return warnings;
}

}  // namespace weft
