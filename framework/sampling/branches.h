#pragma once

#include "framework/parallel/context_parallel.h"
#include "framework/parallel/sharded_weights.h"
#include "framework/sampling/observer.h"
#include "weft/component.h"

namespace weft {

/// A transformer as one rank holds it.
struct Expert {
  std::string name;
  const Transformer* transformer;
  Placement placement;
  CpPlan plan;
  int64_t pieces;          // see ShardedSequence
  ShardedWeights* stored;  // null unless the weights are sharded
};

/// An expert under each conditioning of a request. CFG's ranks divide the branches, and those of
/// Ulysses and the ring each branch's tokens. It owns the loop over blocks.
class Branches {
 public:
  /// The expert outlives it.
  Branches(const Expert& expert, const Mesh& mesh, const std::vector<NamedTensors>& conditioning,
           const Tensor& latents, const Tensor& timesteps);

  /// Every branch's whole prediction, in float32, on every rank.
  std::vector<Tensor> predict(const Tensor& latents, int64_t step, Observer& observer) const;

 private:
  struct Branch {
    std::unique_ptr<ShardedSequence> sequence;
    std::unique_ptr<Pass> pass;
  };

  Tensor run(const Branch& branch, const Tensor& latents, int64_t step, Observer& observer) const;

  const Expert* expert_;
  int64_t count_;
  Group cfg_;
  std::vector<Branch> own_;
};

}  // namespace weft
