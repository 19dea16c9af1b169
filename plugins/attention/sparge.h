#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::attention {

/// SpargeAttn's sparse attention: a block of queries attends only to the blocks of keys whose mean
/// scores best against its own. Context tokens meet all, and so do blocks whose mean says little.
/// It has no log sums, so that a ring lets it choose among all the keys.
class Sparge : public AttentionBackend {
 public:
  Sparge(const Settings& parameters, ExactAttention exact);

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;

 private:
  /// Each is [blocks, tokens, heads, head size]. Returns bool [heads, query blocks, key blocks].
  Tensor choose(const Tensor& queries, const Tensor& keys) const;

  ExactAttention exact_;
  double topk_;
  double min_similarity_;
};

}  // namespace weft::attention
