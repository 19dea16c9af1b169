#include "sage.h"

#include <ATen/ops/einsum.h>

namespace weft::attention {
namespace {

/// Any centre is exact, so some hundreds of keys serve as well as all.
Tensor centers_of(const Tensor& key) {
  constexpr int64_t kSamples = 251;
  return key.slice(0, 0, key.size(0), key.size(0) / kSamples | 1)
      .mean(0, /*keepdim=*/false, at::kFloat);
}

}  // namespace

std::optional<std::string> Sage::objection(const AttentionKind& /*kind*/,
                                           Placement placement) const {
  if (exact_.offers.eight_bits) {
    return std::nullopt;
  }
  return placement.device.is_cpu()
             ? "it needs a processor with AVX-512 VNNI"
             : "this device has no kernel for it; a CPU with AVX-512 VNNI has";
}

Tensor Sage::attend(const AttentionInputs& inputs) const {
  return exact_.backend->attend_cheaply(inputs, {.key_centers = centers_of(inputs.key)}).values;
}

std::optional<PartialAttention> Sage::attend_partly(const AttentionInputs& inputs) const {
  const Tensor centers = centers_of(inputs.key);
  PartialAttention part = exact_.backend->attend_cheaply(inputs, {.key_centers = centers});
  part.log_sums.add_(at::einsum("qhd,hd->qh", {inputs.query.to(at::kFloat), centers}),
                     inputs.scale);
  return part;
}

}  // namespace weft::attention
