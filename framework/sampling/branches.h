#pragma once

#include "framework/sampling/stack.h"
#include "weft/start.h"

namespace weft {

/// An expert under each conditioning of a request, with the ControlNets that steer it. CFG's ranks
/// divide the branches, and those of Ulysses and the ring each branch's tokens. A ControlNet's
/// tokens are divided as the expert's are, so its residuals never leave their rank.
class Branches {
 public:
  /// `tokens` are shaped like those of each step. The stacks and the start outlive it.
  Branches(const Stacks& stacks, size_t expert, const Mesh& mesh,
           const std::vector<NamedTensors>& conditioning, const Start& start, const Tensor& tokens,
           const Tensor& timesteps);

  /// Every branch's whole prediction, in float32, on every rank.
  std::vector<Tensor> predict(const Tensor& tokens, int64_t step, Observer& observer) const;

 private:
  struct Residual {
    Tensor values;
    double scale;
  };

  /// By the expert's block that they follow.
  std::map<int64_t, std::vector<Residual>> residuals(const Tensor& tokens, int64_t step,
                                                     Observer& observer) const;

  int64_t count_;
  Group cfg_;
  std::vector<BoundStack<Transformer>> own_;
  std::vector<std::pair<const Control*, BoundStack<ControlNet>>> controls_;
};

}  // namespace weft
