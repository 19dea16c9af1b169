#pragma once

#include "framework/sampling/block_graphs.h"
#include "framework/sampling/steering.h"
#include "weft/step_cache.h"

namespace weft {

/// An expert under one conditioning. It owns the loop over blocks, and the step cache's state.
class Branch {
 public:
  /// `method` may be null, and outlives it.
  Branch(BoundStack<Transformer> stack, Mesh mesh, const CacheMethod* method);

  const ShardedSequence& sequence() const { return stack_.sequence(); }
  /// The whole prediction.
  Tensor predict(const Tensor& latents, int64_t step, Steering& steering, Observer& observer);
  /// Whether that skipped the middle blocks.
  bool skipped() const { return skipped_; }

 private:
  void run_blocks(int64_t first, int64_t last, Tokens& tokens, Steering& steering,
                  Observer& observer);
  std::vector<double> sum_over_tokens(const Tensor& own_sums) const;
  /// Whether another branch computes the middle, and needs this rank's share of its weights. Every
  /// rank must ask.
  bool is_needed_by_others() const;

  BoundStack<Transformer> stack_;
  Mesh mesh_;
  const CacheMethod* method_;
  std::unique_ptr<StepCache> cache_;
  std::optional<BlockGraphs> graphs_;
  bool skipped_ = false;
};

}  // namespace weft
