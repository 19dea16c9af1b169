#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft::cuda::hopper {

/// Flash attention that needs no plan for a new shape, and has both shortcuts.
class HopperAttention : public AttentionBackend {
 public:
  explicit HopperAttention(const Settings& /*parameters*/) {}

  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override {
    return attend_cheaply(inputs, {}).values;
  }
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override {
    return attend_cheaply(inputs, {});
  }
  OfferedShortcuts shortcuts(const AttentionKind& kind, Placement placement) const override;
  PartialAttention attend_cheaply(const AttentionInputs& inputs,
                                  const Shortcuts& shortcuts) const override;
};

}  // namespace weft::cuda::hopper
