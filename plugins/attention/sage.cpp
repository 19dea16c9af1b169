#include "sage.h"

#include <ATen/ops/einsum.h>

#include "kernels/cpu/flash_attention.h"
#include "kernels/cpu/panels.h"

namespace weft::attention {
namespace {

/// Any centre is exact, so some hundreds of keys serve as well as all.
Tensor centers_of(const Tensor& key) {
  constexpr int64_t kSamples = 251;
  return key.slice(0, 0, key.size(0), key.size(0) / kSamples | 1).to(at::kFloat).mean(0);
}

}  // namespace

std::optional<std::string> Sage::objection(const AttentionKind& /*kind*/,
                                           Placement placement) const {
  if (!placement.device.is_cpu()) {
    return "it runs only on a CPU";
  }
  if (!cpu::has_int8_products()) {
    return "it needs a processor with AVX-512 VNNI";
  }
  return std::nullopt;
}

Tensor Sage::attend(const AttentionInputs& inputs) const {
  return cpu::flash_attention(inputs, {.key_centers = centers_of(inputs.key)}).values;
}

std::optional<PartialAttention> Sage::attend_partly(const AttentionInputs& inputs) const {
  const Tensor centers = centers_of(inputs.key);
  PartialAttention part = cpu::flash_attention(inputs, {.key_centers = centers});
  part.log_sums.add_(at::einsum("qhd,hd->qh", {inputs.query.to(at::kFloat), centers}),
                     inputs.scale);
  return part;
}

}  // namespace weft::attention
