#pragma once

#include "framework/sampling/branch.h"

namespace weft {

/// An expert under each conditioning of a request, with the ControlNets that steer it. CFG's ranks
/// divide the branches, and those of Ulysses and the ring each branch's tokens. A ControlNet's
/// tokens are divided as the expert's are, so its residuals never leave their rank.
class Branches {
 public:
  /// `tokens` are shaped like those of each step. The start and the cache method, which
  /// may be null, outlive it.
  Branches(const Stacks& stacks, size_t expert, const Mesh& mesh,
           const std::vector<NamedTensors>& conditioning, const Start& start, const Tensor& tokens,
           const Tensor& timesteps, const CacheMethod* cache);

  /// Every branch's whole prediction, in float32, on every rank.
  std::vector<Tensor> predict(const Tensor& tokens, int64_t step, Observer& observer);
  /// Those of this rank's branches in which that skipped blocks.
  std::vector<int64_t> skipped() const;

 private:
  int64_t count_;
  Group cfg_;
  std::vector<std::pair<int64_t, Branch>> own_;  // each with its index
  std::vector<BoundControl> controls_;
};

}  // namespace weft
