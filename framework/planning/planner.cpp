#include "framework/planning/planner.h"

namespace weft {
namespace {

// Of a GPU's memory: the context, the libraries' workspaces and the allocator's gaps take the rest.
constexpr double kUsableShare = 0.92;
// Predictions are rough, so something more involved must be this much faster.
constexpr double kClearGain = 1.02;

constexpr const char* kMisfit = "parallel: the plan does not fit the model: ";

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
                 const Registry& registry, Hardware hardware, const std::vector<Order>& orders,
                 Observer& observer)
    : options_(&options),
      blueprint_(&blueprint),
      registry_(&registry),
      hardware_(std::move(hardware)),
      dry_run_(blueprint, orders, hardware_, overlap_pieces(options, hardware_.is_cpu), observer) {}

std::set<Role> Planner::usual_modules() const {
  const bool gains = options_->ranks > 1 && blueprint_->has(Role::controlnet);
  return options_->modules.value_or(gains ? std::set{Role::controlnet} : std::set<Role>());
}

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
  const std::set<Role> both = {Role::text_encoder, Role::autoencoder};
  std::vector<std::set<Role>> allowed = {{}, {Role::text_encoder}, {Role::autoencoder}, both};
  if (options.modules || options.ranks == 1) {
    allowed.resize(1);
  }
  std::vector<Submodules> choices;
  choices.reserve(allowed.size());
  for (std::set<Role>& spread : allowed) {
    spread.merge(usual_modules());
    choices.push_back(
        {spread, dry_run_.of(Layout(options.ranks, spread, *blueprint_, *registry_), 0, both)});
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
  const Forecast denoising =
      dry_run_.of(lay_out({degrees, fsdp, usual_modules()}), 0, {Role::transformer});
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
  const bool may_shard = !options.fsdp && !options.degrees && degrees.ranks() > degrees.tensor &&
                         !drawing_component(blueprint_->components()).replays;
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
    Candidate& candidate = all.emplace_back();
    candidate.arrangement.degrees = degrees;
    try {
      candidate = weigh(degrees);
    } catch (const InputError& error) {
      candidate.refusal = error.what();
    } catch (const DryRunFailed& error) {
      if (!options.has_own_plan()) {
        throw;
      }
      candidate.refusal = concat(kMisfit, error.what());
    }
  }
  std::ranges::stable_sort(all, is_better);
  return all;
}

void Planner::check_own_plan(const Arrangement& arrangement) {
  const Layout layout = lay_out(arrangement);
  submodule_choices();
  const Forecast whole = dry_run_.of(lay_out({}), 0, {Role::transformer});
  for (int64_t rank = 0; rank < layout.degrees.ranks(); ++rank) {
    try {
      if (!std::ranges::includes(whole.cross_keys,
                                 dry_run_.of(layout, rank, {Role::transformer}).cross_keys)) {
        throw InputError(kMisfit, "cross-attention would lose some of its keys");
      }
    } catch (const DryRunFailed& error) {
      throw InputError(kMisfit, error.what());
    }
  }
}

Arrangement Planner::best_for_ranks(Warnings& warnings) {
  const ParallelOptions& options = *options_;
  if (options.cp_plan || options.cp_planner) {
    check_own_plan({{.ulysses = options.ranks}});
  }
  const Candidate best = candidates().front();
  if (!best.refusal.empty()) {
    throw InputError("no mesh of ", options.ranks, " ranks can work: ", best.refusal);
  }
  if (options.has_own_plan()) {
    check_own_plan(best.arrangement);
  }
  if (!best.fits) {
    warnings.push_back(concat("no mesh of ", options.ranks,
                              " ranks is predicted to fit in memory; weft plan gives the figures"));
  }
  return best.arrangement;
}

Arrangement Planner::choose(Warnings& warnings) {
  const ParallelOptions& options = *options_;
  Arrangement plain{options.degrees.value_or(Degrees{.ulysses = options.ranks}),
                    options.fsdp.value_or(false), usual_modules()};
  if (options.ranks == 1) {
    return plain;
  }
  try {
    if (!options.degrees) {
      return best_for_ranks(warnings);
    }
    lay_out(plain);  // refuses a mesh that cannot work
    if (options.has_own_plan()) {
      check_own_plan(plain);
    }
    if (plain.degrees.cfg > 1 && !submodule_choices().empty() && dry_run_.branches() == 1) {
      warnings.emplace_back(
          "no request has a negative branch, so the ranks of parallel.cfg join the ring");
    }
    return options.modules ? plain : weigh(plain.degrees).arrangement;
  } catch (const DryRunFailed& error) {
    if (!options.degrees || options.has_own_plan()) {
      warnings.push_back(concat(
          "the model cannot run without values, so ",
          options.degrees ? "the plan is not checked" : "the mesh is " + plain.degrees.text(), ": ",
          error.what()));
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
