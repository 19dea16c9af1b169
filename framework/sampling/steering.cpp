#include "framework/sampling/steering.h"

namespace weft {

Steering::Steering(std::span<const BoundControl> controls, const ShardedSequence& target,
                   Tensor latents, int64_t step, Observer& observer)
    : target_(&target), latents_(std::move(latents)), step_(step), observer_(&observer) {
  for (const BoundControl& bound : controls) {
    if (bound.control->scales.at(step) != 0) {
      runs_.push_back({&bound});
    }
  }
}

const Tensor& Steering::residual(Run& run, int64_t index) {
  const BoundStack<ControlNet>& stack = run.bound->stack;
  TORCH_CHECK(index < stack.stack().model->block_count(), stack.stack().name, " has no block ",
              index);
  if (run.residuals.empty()) {
    run.tokens = stack.embed(latents_, step_);
  }
  for (int64_t block = std::ssize(run.residuals); block <= index; ++block) {
    stack.run_block(block, run.tokens, *observer_, [&] {
      const Tensor tap = stack.pass().residual(block, run.tokens);
      run.residuals.push_back(stack.is_whole() ? target_->own_part(Transformer::kLatents, tap)
                                               : tap);
    });
  }
  return run.residuals.at(index);
}

bool Steering::lands_after(int64_t block) const {
  return std::ranges::any_of(
      runs_, [&](const Run& run) { return run.bound->control->landings.contains(block); });
}

void Steering::add_after(int64_t block, const Tokens& tokens) {
  for (Run& run : runs_) {
    const Control& control = *run.bound->control;
    if (const auto landing = control.landings.find(block); landing != control.landings.end()) {
      tokens.main.add_(residual(run, landing->second), control.scales[step_]);
    }
  }
}

}  // namespace weft
