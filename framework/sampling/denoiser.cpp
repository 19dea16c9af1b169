#include "framework/sampling/denoiser.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "framework/sampling/finite.h"

namespace weft {
namespace {

std::vector<double> sigmas_of(const Scheduler& scheduler) {
  std::vector<double> sigmas;
  for (const double timestep : scheduler.timesteps()) {
    sigmas.push_back(timestep / scheduler.training_steps());
  }
  sigmas.push_back(0);
  return sigmas;
}

std::string branch_name(int64_t index) {
  return index < 2 ? std::array{"positive", "negative"}[index] : concat("branch_", index + 1);
}

}  // namespace

double first_sigma(const Scheduler* scheduler) {
  return scheduler != nullptr ? sigmas_of(*scheduler).front() : 0;
}

Denoiser::Denoiser(const Stacks& stacks, const Mesh& mesh, const Task& task, const Encoded& encoded,
                   Scheduler& scheduler, const CacheMethod* cache, Noise& noise, Observer& observer)
    : stacks_(&stacks),
      mesh_(&mesh),
      task_(&task),
      encoded_(&encoded),
      scheduler_(&scheduler),
      cache_(cache),
      noise_(&noise),
      observer_(&observer),
      placement_(stacks.placement),
      timesteps_(at::tensor(scheduler.timesteps()).to(placement_.device)),
      sigmas_(sigmas_of(scheduler)),
      skips_(at::zeros({std::ssize(encoded.conditioning), timesteps_.size(0)}, at::kInt)) {
  for (int64_t step = 0; step < timesteps_.size(0); ++step) {
    expert_at_.push_back(task.expert(sigmas_[step]));
  }
}

bool Denoiser::are_alike(int64_t step, int64_t other) const {
  const auto skips = cache_ != nullptr ? cache_->fixed_skips() : std::vector<bool>();
  return expert_at_[step] == expert_at_[other] &&
         (skips.empty() || skips.at(step) == skips.at(other)) &&
         std::ranges::all_of(encoded_->start.controls, [&](const Control& control) {
           return (control.scales.at(step) == 0) == (control.scales.at(other) == 0);
         });
}

Tensor Denoiser::predict(int64_t step, const Tensor& tokens) {
  if (!branches_ || expert_ != expert_at_[step]) {
    expert_ = expert_at_[step];
    branches_.emplace(*stacks_, expert_, *mesh_, encoded_->conditioning, encoded_->start, tokens,
                      timesteps_, cache_);
  }
  const std::vector<Tensor> predictions = branches_->predict(tokens, step, *observer_);
  for (const int64_t branch : branches_->skipped()) {
    skips_.accessor<int, 2>()[branch][step] = 1;
  }
  return task_->guide_expert(expert_, predictions);
}

SkippedSteps Denoiser::skipped_steps() const {
  SkippedSteps skipped;
  if (cache_ == nullptr) {
    return skipped;
  }
  const Tensor all = mesh_->cfg().sum(skips_.clone());
  for (int64_t branch = 0; branch < all.size(0); ++branch) {
    for (int64_t step = 0; step < steps(); ++step) {
      auto& list = skipped[concat(stacks_->experts[expert_at_[step]], "/", branch_name(branch))];
      if (all.accessor<int, 2>()[branch][step] > 0) {
        list.push_back(step);
      }
    }
  }
  return skipped;
}

Tensor Denoiser::take(int64_t step, const Tensor& latents, bool integrates) {
  const auto integrate = [&](const Tensor& prediction, const Tensor& current) {
    TORCH_CHECK(prediction.sizes() == current.sizes(), "the prediction is ", prediction.sizes(),
                ", and the latents are ", current.sizes());
    return integrates ? scheduler_->step(step, prediction, current, *noise_) : current;
  };
  return encoded_->start.take_step(
      {sigmas_[step], sigmas_[step + 1], noise_,
       [&](const Tensor& tokens) { return predict(step, tokens); }, integrate},
      latents);
}

Tensor Denoiser::run() {
  std::vector<Tensor> finite;  // by step
  const auto check = [&](int64_t step) {
    require_finite(finite[step],
                   concat("the ", stacks_->experts[expert_at_[step]],
                          encoded_->start.controls.empty() ? "" : " or a controlnet",
                          ", at denoising step ", step + 1, " of ", steps()),
                   placement_.dtype);
  };

  Tensor latents = encoded_->start.latents;
  observer_->stepped(0, steps());
  for (int64_t step = 0; step < steps(); ++step) {
    latents = take(step, latents);
    finite.push_back(all_finite(latents));
    if (placement_.device.is_cpu()) {
      check(step);
    }
    observer_->stepped(step + 1, steps());
  }
  // A NaN stays in the latents, so the last step tells whether to look for the first.
  if (!finite.back().item<bool>()) {
    for (int64_t step = 0; step < steps(); ++step) {
      check(step);
    }
  }
  return latents;
}

}  // namespace weft
