#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::cpu {

constexpr int64_t kQueryBlock = 96;
constexpr int64_t kKeyBlock = 64;

/// Lossy ways to do less.
struct Shortcuts {
  /// float32 [heads, head size]. With it, queries meet the keys less this in 8 bits. That shifts
  /// the log sums.
  Tensor key_centers = {};
  /// bool [heads, query blocks, key blocks]: the pairs that meet. The last block of each may be
  /// short. Not with a causal mask or a bias.
  Tensor kept = {};
};

/// Attention with an online softmax, on oneDNN's micro-kernel. Its memory is linear in the number
/// of tokens.
PartialAttention flash_attention(const AttentionInputs& inputs, const Shortcuts& shortcuts = {});

class FlashAttention : public AttentionBackend {
 public:
  explicit FlashAttention(const Settings& /*parameters*/) {}
  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override;
};

}  // namespace weft::cpu
