#include "kernels/sdpa.h"

#include <ATen/ops/scaled_dot_product_attention.h>

namespace weft {

std::optional<std::string> SdpaAttention::objection(const AttentionKind& kind,
                                                    Placement /*placement*/) const {
  if (kind.causal && kind.biased) {
    return "it takes a causal mask or a bias, not both";
  }
  return std::nullopt;
}

Tensor SdpaAttention::attend(const AttentionInputs& inputs) const {
  const auto by_head = [](const Tensor& x) { return x.transpose(0, 1).unsqueeze(0); };
  const auto bias = inputs.bias.defined() ? std::optional(inputs.bias.unsqueeze(0)) : std::nullopt;
  return at::scaled_dot_product_attention(by_head(inputs.query), by_head(inputs.key),
                                          by_head(inputs.value), bias, /*dropout_p=*/0,
                                          inputs.causal, inputs.scale)
      .squeeze(0)
      .transpose(0, 1)
      .contiguous();
}

}  // namespace weft
