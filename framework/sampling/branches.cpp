#include "framework/sampling/branches.h"

#include <ATen/ops/stack.h>

namespace weft {

Branches::Branches(const Stacks& stacks, size_t expert, const Mesh& mesh,
                   const std::vector<NamedTensors>& conditioning, const Start& start,
                   const Tensor& tokens, const Tensor& timesteps)
    : count_(std::ssize(conditioning)) {
  const Expert& stack = stacks.experts.at(expert);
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
    own_.emplace_back(stack, used, inputs_of(std::min(cfg_.rank() * each + i, count_ - 1), {}),
                      timesteps, TokenRuns(start.runs));
  }
  for (const Control& control : start.controls) {
    controls_.emplace_back(&control, BoundStack(stacks.controlnets.at(control.component), used,
                                                inputs_of(0, control.conditioning), timesteps));
  }
}

std::map<int64_t, std::vector<Branches::Residual>> Branches::residuals(const Tensor& tokens,
                                                                       int64_t step,
                                                                       Observer& observer) const {
  std::map<int64_t, std::vector<Residual>> by_block;
  for (const auto& each : controls_) {
    const Control& control = *each.first;
    const BoundStack<ControlNet>& stack = each.second;
    if (control.scales.at(step) == 0) {
      continue;
    }
    std::vector<Tensor> taps;
    stack.run(tokens, step, observer, [&](int64_t block, const Tokens& hidden) {
      const Tensor tap = stack.pass().residual(block, hidden);
      taps.push_back(stack.is_whole() ? own_.front().sequence().own_part(Transformer::kLatents, tap)
                                      : tap);
    });
    for (const auto& [block, tap] : control.landings) {
      by_block[block].push_back({taps.at(tap), control.scales[step]});
    }
  }
  return by_block;
}

std::vector<Tensor> Branches::predict(const Tensor& tokens, int64_t step,
                                      Observer& observer) const {
  auto steering = residuals(tokens, step, observer);
  std::vector<Tensor> own;
  own.reserve(own_.size());
  for (const BoundStack<Transformer>& branch : own_) {
    const Tokens last =
        branch.run(tokens, step, observer, [&](int64_t block, const Tokens& hidden) {
          for (const auto& [values, scale] : steering[block]) {
            hidden.main.add_(values, scale);
          }
        });
    own.push_back(branch.sequence().gather_output(branch.pass().head(last)));
  }
  const std::vector<int64_t> lengths(cfg_.size(), std::ssize(own));
  return cfg_.gather(at::stack(own), 0, lengths).narrow(0, 0, count_).to(at::kFloat).unbind();
}

}  // namespace weft
