#include "framework/sampling/branches.h"

#include <ATen/ops/stack.h>

namespace weft {

Branches::Branches(const Stacks& stacks, size_t expert, const Mesh& mesh,
                   const std::vector<NamedTensors>& conditioning, const Start& start,
                   const Tensor& tokens, const Tensor& timesteps, const CacheMethod* cache)
    : count_(std::ssize(conditioning)) {
  const Expert stack = stacks.expert(stacks.experts.at(expert));
  const Mesh used = count_ == 1 && !stack.plan.inputs.empty() ? mesh.without_cfg() : mesh;
  cfg_ = used.cfg();
  const auto inputs_of = [&](int64_t branch, NamedTensors inputs) {
    inputs[Transformer::kLatents] = tokens;
    inputs.insert(start.conditioning.begin(), start.conditioning.end());
    inputs.insert(conditioning[branch].begin(), conditioning[branch].end());
    return inputs;
  };

  // A rank that is short of branches repeats the last, because sharded weights need all in step.
  const int64_t each = (count_ + cfg_.size() - 1) / cfg_.size();
  for (int64_t i = 0; i < each; ++i) {
    const int64_t index = std::min(cfg_.rank() * each + i, count_ - 1);
    own_.emplace_back(
        index, Branch({stack, used, inputs_of(index, {}), timesteps, TokenRuns(start.runs), index},
                      used, cache));
  }
  for (const Control& control : start.controls) {
    controls_.push_back({&control, BoundStack(stacks.controlnet(control.component), used,
                                              inputs_of(0, control.conditioning), timesteps)});
  }
}

std::vector<int64_t> Branches::skipped() const {
  std::vector<int64_t> indices;
  for (const auto& [index, branch] : own_) {
    if (branch.skipped()) {
      indices.push_back(index);
    }
  }
  return indices;
}

std::vector<Tensor> Branches::predict(const Tensor& tokens, int64_t step, Observer& observer) {
  Steering steering(controls_, own_.front().second.sequence(), tokens, step, observer);
  std::vector<Tensor> own;
  own.reserve(own_.size());
  for (auto& [index, branch] : own_) {
    own.push_back(branch.predict(tokens, step, steering, observer));
  }
  const std::vector<int64_t> lengths(cfg_.size(), std::ssize(own));
  return cfg_.gather(at::stack(own), 0, lengths).narrow(0, 0, count_).to(at::kFloat).unbind();
}

}  // namespace weft
