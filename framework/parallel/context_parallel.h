#pragma once

#include "framework/parallel/group.h"
#include "weft/attention_backend.h"
#include "weft/plans.h"

namespace weft {

/// One pass's tokens, divided among ranks by a CP plan. Attention is Ulysses: the ranks trade
/// their tokens for whole heads, attend, and trade back. Nothing is padded.
class ShardedSequence : public Sequence {
 public:
  /// `inputs` are whole, and include the latents.
  ShardedSequence(CpPlan plan, Group group, const NamedTensors& inputs);

  /// This rank's part of an input; all of it if the plan does not name it.
  Tensor own_part(const std::string& name, const Tensor& input) const;
  Tensor gather_output(const Tensor& output) const;
  Tensor attend(const AttentionBackend& backend, const Tensor& qkv, double scale) const override;

 private:
  CpPlan plan_;
  Group group_;
  std::map<std::string, std::vector<int64_t>> lengths_;  // by input, then by rank
  std::vector<int64_t> attending_;                       // by rank
};

}  // namespace weft
