#include "framework/planning/planner.h"

namespace weft {
namespace {

// Of a GPU's memory: the context, the libraries' workspaces and the allocator's gaps take the rest.
constexpr double kUsableShare = 0.92;
// Predictions are rough, so something more involved must be this much faster.
constexpr double kClearGain = 1.02;

/// Every mesh of this many ranks, the simpler first.
std::vector<Degrees> meshes_of(int64_t ranks, int64_t widest_cfg) {
  std::vector<Degrees> meshes;
  for (int64_t tensor = 1; tensor <= ranks; ++tensor) {
    for (int64_t ring = 1; ring * tensor <= ranks; ++ring) {
      for (int64_t cfg = widest_cfg; cfg >= 1; --cfg) {
        if (ranks % (cfg * ring * tensor) == 0) {
          meshes.push_back({cfg, ring, ranks / (cfg * ring * tensor), tensor});
        }
      }
    }
  }
  return meshes;
}

/// Phases that follow one another on a rank that holds the weights of both.
Forecast combined(const Forecast& one, const Forecast& other) {
  const int64_t weights = one.weight_bytes + other.weight_bytes;
  return {
      one.encode + other.encode, one.denoise + other.denoise, one.decode + other.decode, weights,
      weights + std::max(one.peak_bytes - one.weight_bytes, other.peak_bytes - other.weight_bytes)};
}

bool is_better(const Candidate& one, const Candidate& other) {
  const auto standing = [](const Candidate& each) {
    const Forecast& forecast = each.forecast;
    return std::tuple(
        !each.refusal.empty(), !each.fits,
        each.fits ? forecast.total().seconds : static_cast<double>(forecast.peak_bytes));
  };
  return standing(one) < standing(other);
}

}  // namespace

Planner::Planner(const ParallelOptions& options, const Blueprint& blueprint,
                 const Registry& registry, Hardware hardware, const std::vector<Order>& orders)
    : options_(&options),
      blueprint_(&blueprint),
      registry_(&registry),
      hardware_(std::move(hardware)),
      dry_run_(blueprint, orders, hardware_, overlap_pieces(options, hardware_.is_cpu)) {}

Layout Planner::lay_out(const Arrangement& arrangement) const {
  return {arrangement, *options_, *blueprint_, *registry_};
}

int64_t Planner::memory_limit() const {
  const int64_t sharers = hardware_.is_cpu ? hardware_.ranks_per_machine : 1;
  return static_cast<int64_t>(hardware_.memory_bytes * kUsableShare) / sharers;
}

const std::vector<Planner::Submodules>& Planner::submodule_choices() {
  if (!submodules_.empty()) {
    return submodules_;
  }
  const ParallelOptions& options = *options_;
  std::vector<Submodules> choices = {{}};
  for (const Role role : {Role::text_encoder, Role::autoencoder}) {
    std::vector<Submodules> longer;
    for (const bool spread : {false, true}) {
      if (options.modules ? spread != options.modules->contains(role)
                          : spread && options.ranks == 1) {
        continue;
      }
      const std::set<Role> roles = spread ? std::set{role} : std::set<Role>();
      const Forecast own =
          dry_run_.of(Layout(options.ranks, roles, *blueprint_, *registry_), 0, {role});
      for (Submodules choice : choices) {
        choice.spread.insert(roles.begin(), roles.end());
        longer.push_back({choice.spread, combined(choice.forecast, own)});
      }
    }
    choices = longer;
  }
  std::ranges::stable_sort(choices, {}, [](const Submodules& each) {
    const auto margin = [&](Role role) { return each.spread.contains(role) ? kClearGain : 1; };
    return each.forecast.encode.seconds * margin(Role::text_encoder) +
           each.forecast.decode.seconds * margin(Role::autoencoder);
  });
  return submodules_ = choices;
}

Candidate Planner::with_submodules(const Degrees& degrees, bool fsdp) {
  const std::vector<Submodules>& choices = submodule_choices();
  const Forecast denoising = dry_run_.of(lay_out({degrees, fsdp}), 0, {Role::transformer});
  std::optional<Candidate> best;
  for (const Submodules& choice : choices) {
    Candidate candidate{.arrangement = {degrees, fsdp, choice.spread},
                        .forecast = combined(denoising, choice.forecast)};
    candidate.forecast.peak_bytes += hardware_.base_bytes;
    candidate.fits = candidate.forecast.peak_bytes <= memory_limit();
    if (candidate.fits) {
      return candidate;
    }
    best = best ? std::min(*best, candidate, is_better) : candidate;
  }
  return *best;
}

Candidate Planner::weigh(const Degrees& degrees) {
  const ParallelOptions& options = *options_;
  const Candidate plain = with_submodules(degrees, options.fsdp.value_or(false));
  const bool may_shard = !options.fsdp && !options.degrees && degrees.ranks() > degrees.tensor;
  return plain.fits || !may_shard ? plain
                                  : std::min(plain, with_submodules(degrees, true), is_better);
}

std::vector<Candidate> Planner::candidates(bool any_degrees) {
  const ParallelOptions& options = *options_;
  submodule_choices();
  const int64_t widest_cfg = dry_run_.branches() > 1 ? Degrees::kWidestCfg : 1;
  std::vector<Candidate> all;
  for (const Degrees& degrees : options.degrees && !any_degrees
                                    ? std::vector{*options.degrees}
                                    : meshes_of(options.ranks, widest_cfg)) {
    try {
      all.push_back(weigh(degrees));
    } catch (const InputError& error) {
      all.emplace_back().arrangement.degrees = degrees;
      all.back().refusal = error.what();
    }
  }
  std::ranges::stable_sort(all, is_better);
  return all;
}

void Planner::check_own_plan(const Layout& layout) {
  submodule_choices();
  try {
    for (int64_t rank = 0; rank < layout.degrees.ranks(); ++rank) {
      dry_run_.of(layout, rank, {Role::transformer});
    }
  } catch (const c10::Error& error) {
    throw InputError("parallel: the plan does not fit the model: ", error.what_without_backtrace());
  }
  // Shapes would not show that cross-attention has lost some of its keys.
  const NamedTensors inputs = dry_run_.inputs();
  for (const auto& [component, own] : layout.components) {
    const CpPlan& plan = own.cp_plan;
    const auto tokens = [&](const std::string& name) {
      return inputs.at(name).size(plan.inputs.at(name).axis);
    };
    for (const auto& input : plan.inputs) {
      if (plan != plan_of_bands() &&
          std::ranges::count(plan.attending, tokens(input.first), tokens) == 0) {
        throw InputError("parallel: the CP plan splits ", input.first,
                         ", whose tokens are not those of an input that attends");
      }
    }
  }
}

Arrangement Planner::choose(Warnings& warnings) {
  const ParallelOptions& options = *options_;
  const Arrangement plain{options.degrees.value_or(Degrees{.ulysses = options.ranks}),
                          options.fsdp.value_or(false), options.modules.value_or(std::set<Role>())};
  if (options.ranks == 1) {
    return plain;
  }
  try {
    if (options.degrees) {
      const Layout layout = lay_out(plain);
      if (options.has_own_plan()) {
        check_own_plan(layout);
      }
      return options.modules ? plain : weigh(plain.degrees).arrangement;
    }
    if (options.cp_plan || options.cp_planner) {
      check_own_plan(lay_out({{.ulysses = options.ranks}}));
    }
    const Candidate best = candidates().front();
    if (!best.refusal.empty()) {
      throw InputError("no mesh of ", options.ranks, " ranks can work: ", best.refusal);
    }
    if (options.has_own_plan()) {
      check_own_plan(lay_out(best.arrangement));
    }
    return best.arrangement;
  } catch (const c10::Error& error) {
    if (!options.degrees) {
      warnings.push_back(concat(
          "the mesh is ", plain.degrees.text(),
          ", because the model cannot run without values: ", error.what_without_backtrace()));
    }
    return plain;
  }
}

std::vector<Forecast> Planner::forecast(const Layout& layout) {
  std::vector<Forecast> ranks;
  for (int64_t rank = 0; rank < layout.degrees.ranks(); ++rank) {
    ranks.push_back(
        dry_run_.of(layout, rank, {Role::text_encoder, Role::transformer, Role::autoencoder}));
    ranks.back().peak_bytes += hardware_.base_bytes;
  }
  return ranks;
}

}  // namespace weft
