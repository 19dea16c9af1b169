#include "framework/planning/forecast.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>

#include "framework/engine/input_files.h"
#include "framework/engine/order_settings.h"
#include "framework/engine/submodules.h"
#include "framework/job/input_keys.h"
#include "framework/planning/dry_ops.h"
#include "framework/planning/meta_kernels.h"
#include "framework/sampling/denoiser.h"

namespace weft {
namespace {

class DryNoise : public Noise {
 public:
  Tensor draw(at::IntArrayRef shape) override { return at::empty(shape, at::kMeta); }
  Tensor draw_float32(at::IntArrayRef shape) override { return draw(shape); }
};

Tensor hollow_latents(const Task& task) {
  DryNoise noise;
  return task.initial_latents(noise);
}

std::string settings_without(const Order& order, bool inputs) {
  nlohmann::json settings = nlohmann::json::parse(order.settings);
  if (inputs) {
    visit_inputs(settings, [](std::string& name) { name.clear(); });
    settings.erase(kAskedKey);
  }
  for (auto item = settings.begin(); item != settings.end();) {
    if (inputs && item.key().contains("prompt")) {
      *item = nullptr;  // that there is a negative one still matters
    }
    item = item.key() == "seed" || item.key() == kIndexKey ? settings.erase(item) : std::next(item);
  }
  return settings.dump();
}

/// One rank's components, and the costs of its work on them.
class DryRank {
 public:
  DryRank(Timeline& timeline, LoadedComponents& loaded) : timeline_(&timeline), loaded_(&loaded) {}

  Cost encode(const Task& task, const Scheduler* scheduler, std::optional<Encoded>& encoded) {
    const Submodules submodules(*loaded_, prompts_, quiet_);
    DryNoise noise;
    encoded.emplace();
    const Cost text =
        cost_of(Role::text_encoder, [&] { encoded->conditioning = task.encode(submodules); });
    return text + cost_of(Role::autoencoder, [&] {
             encoded->start = task.start(submodules, noise, first_sigma(scheduler));
           });
  }

  /// Of steps that are alike, all but the first cost the same, so two are run.
  Cost denoise(const Order& order, Scheduler& scheduler, const Encoded& encoded) {
    DryNoise noise;
    const Stacks stacks = loaded_->stacks(quiet_);
    Denoiser denoiser(stacks, loaded_->site().mesh, *order.task, encoded, scheduler,
                      order.cache.get(), noise, quiet_);
    std::vector<std::pair<int64_t, Cost>> known;  // the latest first
    Cost total;
    for (int64_t step = 0; step < denoiser.steps(); ++step) {
      const auto is_alike = [&](const auto& each) { return denoiser.are_alike(each.first, step); };
      if (std::ranges::count_if(known, is_alike) < 2) {
        const auto take = [&] { denoiser.take(step, encoded.start.latents, /*integrates=*/false); };
        known.emplace(known.begin(), step, cost_of(Role::transformer, take));
      }
      total = total + std::ranges::find_if(known, is_alike)->second;
    }
    return total;
  }

  Cost decode(const Task& task) {
    if (loaded_->site().mesh.rank() >= loaded_->ranks_of(Role::autoencoder)) {
      return {};
    }
    return cost_of(Role::autoencoder, [&] {
      DryNoise noise;
      task.stream(Submodules(*loaded_, prompts_, quiet_), task.final_latents(hollow_latents(task)),
                  noise, [](const Tensor& /*frames*/) {});
    });
  }

 private:
  Cost cost_of(Role role, const std::function<void()>& work) {
    timeline_->share_with(loaded_->ranks_of(role));
    const auto so_far = [&] {
      return Cost{timeline_->now(), timeline_->waited(), loaded_->site().mesh.sent_bytes(),
                  timeline_->operations()};
    };
    const Cost before = so_far();
    work();
    return so_far() + before * -1;
  }

  Timeline* timeline_;
  LoadedComponents* loaded_;
  PromptCache prompts_;
  Observer quiet_;
};

}  // namespace

DryRun::DryRun(const Blueprint& blueprint, const std::vector<Order>& orders,
               const Hardware& hardware, int64_t pieces, Observer& observer)
    : blueprint_(&blueprint), hardware_(&hardware), pieces_(pieces), observer_(&observer) {
  constexpr size_t kMostKinds = 8;
  for (const bool inputs_alike : {false, true}) {
    kinds_.clear();
    merges_prompts_ = inputs_alike;
    std::map<std::string, size_t> known;
    for (const Order& order : orders) {
      const auto [entry, is_new] =
          known.try_emplace(settings_without(order, inputs_alike), kinds_.size());
      if (is_new) {
        kinds_.push_back({&order, 0});
      }
      ++kinds_[entry->second].count;
    }
    if (kinds_.size() <= kMostKinds) {
      return;
    }
  }
  // The largest, which decide the memory, and some of the others, each for those just below it.
  std::ranges::stable_sort(kinds_, std::greater(), [](const Kind& kind) {
    const Extent extent = kind.order->task->extent();
    return extent.width * extent.height * extent.frames;
  });
  constexpr size_t kLargest = kMostKinds / 2;
  const size_t stride = (kinds_.size() - 1) / kLargest;
  std::vector<Kind> sample;
  for (size_t index = 0; index < kinds_.size(); ++index) {
    if (index < kLargest || (index - kLargest) % stride == 0) {
      sample.push_back({kinds_[index].order, 0});
    }
    sample.back().count += kinds_[index].count;
  }
  kinds_ = sample;
}

Forecast DryRun::of(const Layout& layout, int64_t rank, const std::set<Role>& roles) {
  observer_->poll();
  try {
    return run(layout, rank, roles);
  } catch (const c10::Error& error) {
    throw DryRunFailed(error.what_without_backtrace());
  } catch (const std::exception& error) {
    throw DryRunFailed(error.what());
  }
}

Forecast DryRun::run(const Layout& layout, int64_t rank, const std::set<Role>& roles) {
  complete_meta_kernels();
  const c10::InferenceMode inference;
  const ClipScope clips(Clips::blank);
  Timeline timeline(*hardware_);
  const DryOps ops(timeline);
  Forecast forecast;
  std::vector<PlannedComponent> components = blueprint_->components();
  std::erase_if(components, [&](const PlannedComponent& each) {
    return !roles.contains(takes_steps(each.role) ? Role::transformer : each.role);
  });
  for (PlannedComponent& component : components) {
    component.ops.reset();
    component.attention = [&](const AttentionKind& kind) {
      return std::make_shared<DryAttention>(timeline, kind.cross ? &forecast.cross_keys : nullptr);
    };
  }
  Observer quiet;
  LoadedComponents loaded(
      blueprint_->folder(), components, layout,
      {&ops, at::kMeta, Mesh(layout.degrees, rank, dry_connector(timeline, broadcasts_)), pieces_},
      [&] { timeline.release_buffers(); }, quiet);

  DryRank work(timeline, loaded);
  for (Kind& kind : kinds_) {
    const Task& task = *kind.order->task;
    const auto scheduler = scheduler_of(*kind.order, *blueprint_);
    loaded.adapt(kind.order->adapters, quiet);
    if (roles.contains(Role::text_encoder)) {
      const Cost first = work.encode(task, scheduler.get(), kind.encoded);
      const bool repeats = kind.count > 1 && !merges_prompts_;  // and finds its prompts known
      const Cost later = repeats ? work.encode(task, scheduler.get(), kind.encoded) : first;
      forecast.encode = forecast.encode + first + later * (kind.count - 1);
    }
    if (roles.contains(Role::transformer) && scheduler) {
      forecast.denoise = forecast.denoise +
                         work.denoise(*kind.order, *scheduler, kind.encoded.value()) * kind.count;
    }
    if (roles.contains(Role::autoencoder)) {
      forecast.decode = forecast.decode + work.decode(task) * kind.count;
    }
  }
  forecast.weight_bytes = loaded.weight_bytes();
  forecast.peak_bytes = timeline.peak_bytes();
  return forecast;
}

size_t DryRun::branches() const {
  size_t most = 0;
  for (const Kind& kind : kinds_) {
    most = std::max(most, kind.encoded.value().conditioning.size());
  }
  return most;
}

}  // namespace weft
