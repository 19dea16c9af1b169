#pragma once

#include "framework/parallel/context_parallel.h"
#include "framework/parallel/sharded_weights.h"
#include "framework/sampling/observer.h"
#include "weft/component.h"

namespace weft {

/// A transformer or a ControlNet as one rank holds it.
template <class Model>
struct Stack {
  std::string name;
  const Model* model;
  Placement placement;
  CpPlan plan;             // without one, a rank has all the tokens
  int64_t pieces;          // see ShardedSequence
  ShardedWeights* stored;  // null unless the weights are sharded
};

using Expert = Stack<Transformer>;

struct Stacks {
  std::vector<Expert> experts;  // in the pipeline's order
  std::map<std::string, Stack<ControlNet>> controlnets;
};

/// A stack under one conditioning, on this rank's tokens. It owns the loop over blocks.
template <class Model>
class BoundStack {
 public:
  /// `inputs` are whole, and include the latents. The stack outlives it.
  BoundStack(const Stack<Model>& stack, const Mesh& mesh, NamedTensors inputs,
             const Tensor& timesteps, const TokenRuns& runs = TokenRuns())
      : stack_(&stack),
        sequence_(std::make_unique<ShardedSequence>(
            stack.plan, stack.plan.inputs.empty() ? Mesh() : mesh, inputs, stack.pieces, runs)) {
    for (auto& [name, input] : inputs) {
      input = sequence_->own_part(name, input).to(stack.placement.device);
    }
    pass_ = stack.model->prepare(inputs, timesteps, *sequence_);
  }

  const ShardedSequence& sequence() const { return *sequence_; }
  const auto& pass() const { return *pass_; }
  bool is_whole() const { return stack_->plan.inputs.empty(); }

  Tokens run(const Tensor& latents, int64_t step, Observer& observer,
             const std::function<void(int64_t block, const Tokens&)>& after_block) const {
    Tokens tokens = pass_->embed(sequence_->own_part(Transformer::kLatents, latents), step);
    for (int64_t block = 0; block < stack_->model->block_count(); ++block) {
      observer.poll();
      const auto run_block = [&] {
        pass_->block(block, tokens);
        clip_if_half(tokens.main);
        clip_if_half(tokens.context);
        after_block(block, tokens);
      };
      if (stack_->stored != nullptr) {
        stack_->stored->in_block(block, run_block);
      } else {
        run_block();
      }
    }
    return tokens;
  }

 private:
  /// Residual streams outgrow float16, and diffusers clips them between blocks.
  static void clip_if_half(const Tensor& stream) {
    if (stream.defined() && stream.scalar_type() == at::kHalf) {
      const float largest = std::numeric_limits<at::Half>::max();
      stream.clamp_(-largest, largest);
    }
  }

  const Stack<Model>* stack_;
  std::unique_ptr<ShardedSequence> sequence_;
  std::unique_ptr<std::conditional_t<std::is_same_v<Model, Transformer>, Pass, ControlPass>> pass_;
};

}  // namespace weft
