#include "framework/planning/planner.h"

#include "framework/system/text.h"

namespace weft {
namespace {

// Of a GPU's memory: the context, the libraries' workspaces and the allocator's gaps take the rest.
constexpr double kUsableShare = 0.92;
// Predictions are rough, so something more involved must be this much faster.
constexpr double kClearGain = 1.02;

constexpr const char* kMisfit = "parallel: the plan does not fit the model: ";

/// Phases that follow one another on a rank, which holds the weights of both unless it offloads.
Forecast combined(const Forecast& one, const Forecast& other, Offload offload) {
  Forecast both{one.encode + other.encode, one.denoise + other.denoise, one.decode + other.decode,
                std::max(one.weight_bytes, other.weight_bytes),
                std::max(one.peak_bytes, other.peak_bytes)};
  if (offload == Offload::none) {
    both.weight_bytes = one.weight_bytes + other.weight_bytes;
    both.peak_bytes =
        std::max(one.peak_bytes + other.weight_bytes, other.peak_bytes + one.weight_bytes);
  }
  return both;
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

Planner::Planner(const Job& job, const Blueprint& blueprint, const Registry& registry,
                 Hardware hardware, const std::vector<Order>& orders, Observer& observer)
    : job_(&job),
      options_(&job.parallel),
      blueprint_(&blueprint),
      registry_(&registry),
      hardware_(std::move(hardware)),
      dry_run_(blueprint, orders, hardware_, overlap_pieces(job.parallel, hardware_.is_cpu),
               observer) {}

std::set<Role> Planner::usual_modules() const {
  const bool gains = options_->ranks > 1 && blueprint_->has(Role::controlnet);
  return options_->modules.value_or(gains ? std::set{Role::controlnet} : std::set<Role>());
}

std::vector<Offload> Planner::offloads() const {
  std::vector<Offload> all = {Offload::none, Offload::components};
  if (!job_->graphs && !options_->fsdp.value_or(false)) {
    all.push_back(Offload::blocks);
  }
  return all;
}

Layout Planner::lay_out(const Arrangement& arrangement) const {
  return {arrangement, *options_, *blueprint_, *registry_};
}

int64_t Planner::memory_limit() const {
  return static_cast<int64_t>(hardware_.memory_bytes * kUsableShare) / memory_sharers();
}

const std::vector<Planner::Submodules>& Planner::submodule_choices() {
  if (submodules_.contains(offload_)) {
    return submodules_.at(offload_);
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
    Layout layout(options.ranks, spread, *blueprint_, *registry_);
    layout.offload = offload_;
    choices.push_back({spread, dry_run_.of(layout, 0, both)});
  }
  std::ranges::stable_sort(choices, {}, [](const Submodules& each) {
    const auto margin = [&](Role role) { return each.spread.contains(role) ? kClearGain : 1; };
    return each.forecast.encode.seconds * margin(Role::text_encoder) +
           each.forecast.decode.seconds * margin(Role::autoencoder);
  });
  return submodules_[offload_] = choices;
}

Candidate Planner::with_submodules(const Degrees& degrees, bool fsdp) {
  const std::vector<Submodules>& choices = submodule_choices();
  const Forecast denoising =
      dry_run_.of(lay_out({degrees, fsdp, usual_modules(), offload_}), 0, {Role::transformer});
  std::optional<Candidate> best;
  for (const Submodules& choice : choices) {
    Candidate candidate{.arrangement = {degrees, fsdp, choice.spread, offload_},
                        .forecast = combined(denoising, choice.forecast, offload_),
                        .denoising_bytes = denoising.peak_bytes + hardware_.base_bytes};
    const int64_t peak = candidate.forecast.peak_bytes += hardware_.base_bytes;
    const bool others_only_denoise =
        !choice.spread.contains(Role::text_encoder) && !choice.spread.contains(Role::autoencoder);
    const int64_t others_peak = others_only_denoise ? candidate.denoising_bytes : peak;
    const int64_t leaders = std::min(options_->replicas, memory_sharers());
    candidate.needed_bytes = others_peak + (peak - others_peak) * leaders / memory_sharers();
    candidate.fits = candidate.needed_bytes <= memory_limit();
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
                         !job_->graphs && offload_ != Offload::blocks;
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
    candidate.arrangement = {.degrees = degrees, .offload = offload_};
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

Candidate Planner::best_under(Offload offload) {
  const ParallelOptions& options = *options_;
  offload_ = offload;
  if (options.degrees || options.ranks == 1) {
    return weigh(options.degrees.value_or(Degrees()));
  }
  Candidate best = candidates().front();
  if (!best.refusal.empty()) {
    throw InputError("no mesh of ", options.ranks, " ranks can work: ", best.refusal);
  }
  return best;
}

Arrangement Planner::best_that_fits() {
  chosen_.reset();
  for (const Offload offload : job_->offload ? std::vector{*job_->offload} : offloads()) {
    // Streaming a model of very few blocks takes more memory than holding it.
    const Candidate next = best_under(offload);
    chosen_ = chosen_ && chosen_->needed_bytes <= next.needed_bytes ? *chosen_ : next;
    if (chosen_->fits) {
      break;
    }
  }
  offload_ = chosen_->arrangement.offload;
  return chosen_->arrangement;
}

Offload Planner::offload_by_weights(const Arrangement& arrangement) {
  Observer quiet;
  const Forecast loaded =
      DryRun(*blueprint_, {}, hardware_, 1, quiet)
          .of(lay_out(arrangement), 0, {Role::text_encoder, Role::transformer, Role::autoencoder});
  return loaded.peak_bytes + hardware_.base_bytes <= memory_limit() ? Offload::none
                                                                    : offloads().back();
}

Arrangement Planner::choose(Warnings& warnings) {
  const ParallelOptions& options = *options_;
  Arrangement plain{options.degrees.value_or(Degrees{.ulysses = options.ranks}),
                    options.fsdp.value_or(false), usual_modules()};
  const bool has_own_plan = options.ranks > 1 && options.has_own_plan();
  try {
    if (options.degrees) {
      lay_out(plain);  // refuses a mesh that cannot work
    }
    if (has_own_plan && (options.degrees || options.cp_plan || options.cp_planner)) {
      check_own_plan(plain);
    }
    Arrangement best = best_that_fits();
    if (has_own_plan && !options.degrees) {
      check_own_plan(best);
    }
    if (options.degrees && plain.degrees.cfg > 1 && dry_run_.branches() == 1) {
      warnings.emplace_back(
          "no request has a negative branch, so the ranks of parallel.cfg join the ring");
    }
    return best;
  } catch (const DryRunFailed& error) {
    if (has_own_plan || (options.ranks > 1 && !options.degrees)) {
      warnings.push_back(concat(
          "the model cannot run without values, so ",
          options.degrees ? "the plan is not checked" : "the mesh is " + plain.degrees.text(), ": ",
          error.what()));
    }
    chosen_.reset();
    plain.offload = offload_ = job_->offload ? *job_->offload : offload_by_weights(plain);
    return plain;
  }
}

std::optional<std::string> Planner::shortage() {
  const auto is_short = [&](const Candidate& each) {
    return static_cast<double>(each.needed_bytes * memory_sharers()) > hardware_.memory_bytes;
  };
  if (!chosen_ || !is_short(*chosen_)) {
    return std::nullopt;
  }
  const auto needs = [&](const Candidate& each) {
    return size_text(static_cast<double>(each.needed_bytes * memory_sharers()));
  };
  const Offload asked = offload_;
  Candidate least = *chosen_;
  for (const Offload offload : offloads()) {
    least = offload > asked && is_short(least) ? best_under(offload) : least;
  }
  offload_ = asked;

  std::string remedy = concat("model.offload = \"", offload_name(least.arrangement.offload),
                              "\" would need ", needs(least));
  if (is_short(least) && least.denoising_bytes < least.forecast.peak_bytes) {
    remedy = concat("Most is needed to encode or decode: try ",
                    job_->vae.tiled ? "a smaller vae.tile_size" : "vae.tiled = true",
                    ", or a smaller width and height");
  } else if (is_short(least)) {
    remedy = concat(
        "Most is needed to denoise: try a smaller width and height, fewer frames",
        memory_sharers() > 1 ? ", or fewer ranks" : "", hardware_.is_cpu ? "" : ", or more ranks",
        offloads().back() == Offload::blocks ? "" : ", or neither model.graphs nor parallel.fsdp");
  }
  return concat("the job needs about ", needs(*chosen_), " of memory with model.offload = \"",
                offload_name(asked), "\", and there is ", size_text(hardware_.memory_bytes), ". ",
                remedy, ". hardware.memory_gib sets how much there is");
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
