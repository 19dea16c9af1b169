#pragma once

#include "framework/parallel/context_parallel.h"
#include "framework/parallel/sharded_weights.h"
#include "framework/sampling/observer.h"
#include "weft/device.h"

namespace weft {

/// A transformer or a ControlNet as one rank holds it.
template <class Model>
struct Stack {
  std::string name;
  std::shared_ptr<const Model> model;
  Placement placement;
  CpPlan plan;                 // without one, a rank has all the tokens
  int64_t pieces;              // see ShardedSequence
  ShardedWeights* stored;      // null unless the weights are sharded
  Device* recorder = nullptr;  // null unless the blocks are replayed
};

using Expert = Stack<Transformer>;

/// A model's stacks by name. Asking for an expert may load it, in place of the others.
struct Stacks {
  std::vector<std::string> experts;  // in the pipeline's order
  Placement placement;
  std::function<Expert(const std::string&)> expert;
  std::function<Stack<ControlNet>(const std::string&)> controlnet;
};

/// Residual streams outgrow float16, and diffusers clips them between blocks.
inline void clip_if_half(const Tokens& tokens) {
  for (const Tensor& stream : {tokens.main, tokens.context}) {
    if (stream.defined() && stream.scalar_type() == at::kHalf) {
      const float largest = std::numeric_limits<at::Half>::max();
      stream.clamp_(-largest, largest);
    }
  }
}

/// A stack under one conditioning, on this rank's tokens.
template <class Model>
class BoundStack {
 public:
  /// `inputs` are whole, and include the latents.
  BoundStack(const Stack<Model>& stack, const Mesh& mesh, NamedTensors inputs,
             const Tensor& timesteps, const TokenRuns& runs = TokenRuns(), int64_t branch = 0)
      : stack_(stack),
        branch_(branch),
        sequence_(std::make_unique<ShardedSequence>(
            stack.plan, stack.plan.inputs.empty() ? Mesh() : mesh, inputs, stack.pieces, runs)) {
    for (auto& [name, input] : inputs) {
      input = sequence_->own_part(name, input).to(stack.placement.device);
    }
    pass_ = stack.model->prepare(inputs, timesteps, *sequence_);
  }

  const ShardedSequence& sequence() const { return *sequence_; }
  const auto& pass() const { return *pass_; }
  bool is_whole() const { return stack_.plan.inputs.empty(); }
  const Stack<Model>& stack() const { return stack_; }

  /// `latents` are whole.
  Tokens embed(const Tensor& latents, int64_t step) const {
    return pass_->embed(sequence_->own_part(Transformer::kLatents, latents), step);
  }

  /// `tap` may use weights that belong with the block.
  void run_block(
      int64_t block, Tokens& tokens, Observer& observer,
      const std::function<void()>& tap = [] {}) const {
    observer.poll();
    const auto run = [&] {
      pass_->block(block, tokens);
      clip_if_half(tokens);
      tap();
    };
    if (stack_.stored != nullptr) {
      stack_.stored->in_block(block, run);
    } else {
      run();
    }
    observer.ran_block({stack_.name, branch_, block, sequence_->first_token(), tokens});
  }

 private:
  Stack<Model> stack_;
  int64_t branch_;
  std::unique_ptr<ShardedSequence> sequence_;
  std::unique_ptr<std::conditional_t<std::is_same_v<Model, Transformer>, Pass, ControlPass>> pass_;
};

}  // namespace weft
