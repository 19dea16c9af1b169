#include "framework/sampling/branches.h"

#include <ATen/ops/stack.h>

#include <limits>

namespace weft {
namespace {

/// Residual streams outgrow float16, and diffusers clips them between blocks.
void clip_if_half(const Tensor& stream) {
  if (stream.defined() && stream.scalar_type() == at::kHalf) {
    const float largest = std::numeric_limits<at::Half>::max();
    stream.clamp_(-largest, largest);
  }
}

}  // namespace

Branches::Branches(const Expert& expert, const Mesh& mesh,
                   const std::vector<NamedTensors>& conditioning, const Tensor& latents,
                   const Tensor& timesteps)
    : expert_(&expert), count_(std::ssize(conditioning)) {
  const Mesh used = count_ == 1 && !expert.plan.inputs.empty() ? mesh.without_cfg() : mesh;
  cfg_ = used.cfg();
  // A rank that is short of branches repeats the last, because sharded weights need all in step.
  const int64_t each = (count_ + cfg_.size() - 1) / cfg_.size();
  for (int64_t i = 0; i < each; ++i) {
    NamedTensors inputs = conditioning[std::min(cfg_.rank() * each + i, count_ - 1)];
    inputs[Transformer::kLatents] = latents;
    auto sequence = std::make_unique<ShardedSequence>(expert.plan, used, inputs, expert.pieces);
    for (auto& [name, input] : inputs) {
      input = sequence->own_part(name, input).to(expert.placement.device);
    }
    auto pass = expert.transformer->prepare(inputs, timesteps, *sequence);
    own_.push_back({std::move(sequence), std::move(pass)});
  }
}

Tensor Branches::run(const Branch& branch, const Tensor& latents, int64_t step,
                     Observer& observer) const {
  Tokens tokens =
      branch.pass->embed(branch.sequence->own_part(Transformer::kLatents, latents), step);
  for (int64_t block = 0; block < expert_->transformer->block_count(); ++block) {
    observer.poll();
    const auto run_block = [&] { branch.pass->block(block, tokens); };
    if (expert_->stored != nullptr) {
      expert_->stored->in_block(block, run_block);
    } else {
      run_block();
    }
    clip_if_half(tokens.main);
    clip_if_half(tokens.context);
  }
  return branch.sequence->gather_output(branch.pass->head(tokens));
}

std::vector<Tensor> Branches::predict(const Tensor& latents, int64_t step,
                                      Observer& observer) const {
  std::vector<Tensor> own;
  own.reserve(own_.size());
  for (const Branch& branch : own_) {
    own.push_back(run(branch, latents, step, observer));
  }
  const std::vector<int64_t> lengths(cfg_.size(), std::ssize(own));
  return cfg_.gather(at::stack(own), 0, lengths).narrow(0, 0, count_).to(at::kFloat).unbind();
}

}  // namespace weft
