#include "kernels/cuda/hopper/hopper_attention.h"

#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAStream.h>

#include "kernels/cuda/hopper/attention.h"
#include "kernels/cuda/hopper/tensors.h"
#include "kernels/tensor_format.h"

namespace weft::cuda::hopper {
namespace {

struct HeldHeads {
  Tensor values;
  Tensor scales = {};

  Heads view() const {
    return {values.const_data_ptr(), values.size(0), values.stride(0) * values.element_size(),
            values.stride(1) * values.element_size(), data_or_null<float>(scales)};
  }
};

HeldHeads in_eight_bits(const HeldHeads& heads, const HeadShape& shape, const Tensor& centers) {
  const Tensor& x = heads.values;
  HeldHeads result{at::empty(x.sizes(), x.options().dtype(at::kChar)),
                   at::empty({shape.heads, divide_up(x.size(0), kAttentionBlock), kBlockScales},
                             x.options().dtype(at::kFloat))};
  run(QuantizeHeads{shape, heads.view(), data_or_null<float>(centers),
                    result.values.data_ptr<int8_t>(), result.scales.data_ptr<float>()},
      c10::cuda::getCurrentCUDAStream());
  return result;
}

}  // namespace

std::optional<std::string> HopperAttention::objection(const AttentionKind& kind,
                                                      Placement placement) const {
  if (!is_hopper(placement.device) || at::elementSize(placement.dtype) != 2) {
    return "it needs a Hopper GPU and a 16-bit model.dtype";
  }
  if (kind.causal || kind.biased || (kind.head_size != 64 && kind.head_size != 128)) {
    return "it takes heads of 64 or 128 channels, with no causal mask or bias";
  }
  return std::nullopt;
}

OfferedShortcuts HopperAttention::shortcuts(const AttentionKind& /*kind*/,
                                            Placement /*placement*/) const {
  return {.eight_bits = true, .query_block = kAttentionBlock, .key_block = kAttentionBlock};
}

PartialAttention HopperAttention::attend_cheaply(const AttentionInputs& inputs,
                                                 const Shortcuts& shortcuts) const {
  TORCH_CHECK(inputs.scale > 0, "attention's scale must be above zero");
  const Tensor& like = inputs.query;
  const HeadShape shape{format_of(like), like.size(1), like.size(2)};
  HeldHeads query{with_aligned_rows(inputs.query)};
  HeldHeads key{with_aligned_rows(inputs.key)};
  const HeldHeads value{with_aligned_rows(inputs.value)};
  if (shortcuts.key_centers.defined()) {
    query = in_eight_bits(query, shape, {});
    key = in_eight_bits(key, shape, shortcuts.key_centers.contiguous());
  }
  const Tensor kept = shortcuts.kept.defined() ? shortcuts.kept.contiguous() : Tensor();
  PartialAttention result{at::empty(like.sizes(), like.options()),
                          at::empty({like.size(0), shape.heads}, like.options().dtype(at::kFloat))};
  run(Attend{shape, query.view(), key.view(), value.view(), static_cast<float>(inputs.scale),
             data_or_null<bool>(kept), result.values.data_ptr(), result.log_sums.data_ptr<float>()},
      c10::cuda::getCurrentCUDAStream());
  return result;
}

}  // namespace weft::cuda::hopper
