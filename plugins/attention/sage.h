#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::attention {

/// SageAttention: queries meet keys in 8 bits. The keys lose their mean first, which holds most of
/// their outliers and changes no softmax.
class Sage : public AttentionBackend {
 public:
  Sage(const Settings& /*parameters*/, ExactAttention exact) : exact_(std::move(exact)) {}

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override;

 private:
  ExactAttention exact_;
};

}  // namespace weft::attention
