#pragma once

#include "framework/sampling/stack.h"
#include "weft/start.h"

namespace weft {

struct BoundControl {
  const Control* control;
  BoundStack<ControlNet> stack;
};

/// The ControlNets in one step. Each runs only as far as the residuals that are asked for.
class Steering {
 public:
  /// `target` divides the transformer's tokens. It keeps references.
  Steering(std::span<const BoundControl> controls, const ShardedSequence& target, Tensor latents,
           int64_t step, Observer& observer);

  bool lands_after(int64_t block) const;
  /// Adds the residuals that follow a block of the transformer.
  void add_after(int64_t block, const Tokens& tokens);

 private:
  struct Run {
    const BoundControl* bound;
    Tokens tokens = {};
    std::vector<Tensor> residuals = {};  // of the blocks that have run
  };

  const Tensor& residual(Run& run, int64_t index);

  const ShardedSequence* target_;
  Tensor latents_;
  int64_t step_;
  Observer* observer_;
  std::vector<Run> runs_;
};

}  // namespace weft
