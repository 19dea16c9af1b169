#include "padded_text_attention.h"

#include <ATen/ops/zeros.h>

#include <cmath>

namespace weft::wan {

std::optional<std::string> PaddedTextAttention::objection(const AttentionKind& kind,
                                                          Placement placement) const {
  if (!kind.padded || kind.causal || kind.biased) {
    return "it serves only cross-attention to padded text";
  }
  if (!placement.device.is_cpu()) {
    return "a bias slows a GPU's kernels by more than the padding does";
  }
  AttentionKind biased = kind;
  biased.biased = true;
  return general_->objection(biased, placement);
}

Tensor PaddedTextAttention::attend(const AttentionInputs& inputs) const {
  if (inputs.padding < 2) {
    return general_->attend(inputs);
  }
  const int64_t keys = inputs.key.size(0) - inputs.padding + 1;
  const Tensor bias = at::zeros({keys}, at::kFloat);
  bias[-1].fill_(std::log(inputs.padding));
  return general_->attend(
      {.query = inputs.query,
       .key = inputs.key.narrow(0, 0, keys),
       .value = inputs.value.narrow(0, 0, keys),
       .scale = inputs.scale,
       .bias = bias.expand({inputs.query.size(1), inputs.query.size(0), keys})});
}

}  // namespace weft::wan
