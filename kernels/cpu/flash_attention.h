#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::cpu {

constexpr int64_t kQueryBlock = 96;
constexpr int64_t kKeyBlock = 64;

/// Attention with an online softmax, on oneDNN's micro-kernel. Its memory is linear in the number
/// of tokens.
class FlashAttention : public AttentionBackend {
 public:
  explicit FlashAttention(const Settings& /*parameters*/) {}
  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override;
  OfferedShortcuts shortcuts(const AttentionKind& kind, Placement placement) const override;
  PartialAttention attend_cheaply(const AttentionInputs& inputs,
                                  const Shortcuts& shortcuts) const override;
};

}  // namespace weft::cpu
