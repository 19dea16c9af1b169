#include "framework/sampling/denoiser.h"

#include <ATen/ops/tensor.h>

#include <limits>

#include "framework/parallel/context_parallel.h"
#include "framework/sampling/finite.h"

namespace weft {
namespace {

/// Residual streams outgrow float16, and diffusers clips them between blocks.
void clip_if_half(const Tensor& stream) {
  if (stream.defined() && stream.scalar_type() == at::kHalf) {
    const float largest = std::numeric_limits<at::Half>::max();
    stream.clamp_(-largest, largest);
  }
}

/// The transformer under one conditioning, on this rank's tokens.
class Branch {
 public:
  Branch(const Expert& expert, const Group& group, NamedTensors inputs, const Tensor& latents,
         const Tensor& timesteps)
      : blocks_(expert.transformer->block_count()) {
    inputs[Transformer::kLatents] = latents;
    sequence_ = std::make_unique<ShardedSequence>(expert.plan, group, inputs);
    for (auto& [name, input] : inputs) {
      input = sequence_->own_part(name, input);
    }
    pass_ = expert.transformer->prepare(inputs, timesteps, *sequence_);
  }

  Tensor predict(const Tensor& latents, int64_t step, Observer& observer) const {
    Tokens tokens = pass_->embed(sequence_->own_part(Transformer::kLatents, latents), step);
    for (int64_t block = 0; block < blocks_; ++block) {
      observer.poll();
      pass_->block(block, tokens);
      clip_if_half(tokens.main);
      clip_if_half(tokens.context);
    }
    return sequence_->gather_output(pass_->head(tokens)).to(at::kFloat);
  }

 private:
  int64_t blocks_;
  std::unique_ptr<ShardedSequence> sequence_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace

Tensor Denoiser::run(const Task& task, const std::vector<NamedTensors>& branches,
                     Scheduler& scheduler, Noise& noise, Observer& observer) const {
  const Tensor timesteps = at::tensor(scheduler.timesteps()).to(placement.device);
  std::vector<size_t> expert_at;  // by step
  for (const double timestep : scheduler.timesteps()) {
    expert_at.push_back(task.expert(timestep / scheduler.training_steps()));
  }
  const int64_t steps = timesteps.size(0);
  Tensor latents = task.initial_latents(noise);
  std::vector<Branch> prepared;
  const auto prepare = [&](const Expert& expert) {
    prepared.clear();
    for (const NamedTensors& conditioning : branches) {
      prepared.emplace_back(expert, group, conditioning, latents, timesteps);
    }
  };
  prepare(experts.at(expert_at.front()));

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
      prepare(experts.at(expert));
    }
    std::vector<Tensor> predictions;
    predictions.reserve(prepared.size());
    for (const Branch& branch : prepared) {
      predictions.push_back(branch.predict(latents, step, observer));
    }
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
