#include "framework/sampling/denoiser.h"

#include <ATen/ops/tensor.h>

#include "framework/sampling/finite.h"

namespace weft {

std::vector<size_t> experts_by_step(const Task& task, const Scheduler& scheduler) {
  std::vector<size_t> experts;
  for (const double timestep : scheduler.timesteps()) {
    experts.push_back(task.expert(timestep / scheduler.training_steps()));
  }
  return experts;
}

Tensor Denoiser::run(const Task& task, const std::vector<NamedTensors>& conditioning,
                     Scheduler& scheduler, Noise& noise, Observer& observer) const {
  const Placement placement = experts.front().placement;
  const Tensor timesteps = at::tensor(scheduler.timesteps()).to(placement.device);
  const std::vector<size_t> expert_at = experts_by_step(task, scheduler);
  const int64_t steps = timesteps.size(0);
  Tensor latents = task.initial_latents(noise);
  std::optional<Branches> branches(std::in_place, experts.at(expert_at.front()), mesh, conditioning,
                                   latents, timesteps);

  std::vector<Tensor> finite;  // by step
  const auto check = [&](int64_t step) {
    require_finite(finite[step],
                   concat("the ", experts[expert_at[step]].name, ", at denoising step ", step + 1,
                          " of ", steps),
                   placement.dtype);
  };
  observer.stepped(0, steps);
  for (int64_t step = 0; step < steps; ++step) {
    const size_t expert = expert_at[step];
    if (step > 0 && expert != expert_at[step - 1]) {
      branches.emplace(experts.at(expert), mesh, conditioning, latents, timesteps);
    }
    const std::vector<Tensor> predictions = branches->predict(latents, step, observer);
    latents = scheduler.step(step, task.guide_expert(expert, predictions), latents, noise);
    finite.push_back(all_finite(latents));
    if (placement.device.is_cpu()) {
      check(step);
    }
    observer.stepped(step + 1, steps);
  }
  // A NaN stays in the latents, so the last step tells whether to look for the first.
  if (!finite.back().item<bool>()) {
    for (int64_t step = 0; step < steps; ++step) {
      check(step);
    }
  }
  return task.final_latents(latents);
}

}  // namespace weft
