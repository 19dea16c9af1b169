#pragma once

#include "weft/attention_backend.h"
#include "weft/settings.h"

namespace weft {

/// LibTorch's attention. It runs on any device, and on a GPU it is cuDNN's or flash attention.
class SdpaAttention : public AttentionBackend {
 public:
  explicit SdpaAttention(const Settings& /*parameters*/) {}
  std::optional<std::string> objection(const AttentionKind& kind,
                                       Placement placement) const override;
  Tensor attend(const AttentionInputs& inputs) const override;
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override;
};

}  // namespace weft
