#include "kernels/sdpa.h"

#include <ATen/SDPBackend.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <ATen/ops/_scaled_dot_product_cudnn_attention.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention.h>
#include <ATen/ops/_scaled_dot_product_flash_attention.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/scaled_dot_product_attention.h>

namespace weft {
namespace {

Tensor by_head(const Tensor& x) { return x.transpose(0, 1).unsqueeze(0); }
Tensor by_token(const Tensor& x) { return x.squeeze(0).transpose(0, 1).contiguous(); }

}  // namespace

std::optional<std::string> SdpaAttention::objection(const AttentionKind& kind,
                                                    Placement /*placement*/) const {
  if (kind.causal && kind.biased) {
    return "it takes a causal mask or a bias, not both";
  }
  return std::nullopt;
}

Tensor SdpaAttention::attend(const AttentionInputs& inputs) const {
  const auto bias = inputs.bias.defined() ? std::optional(inputs.bias.unsqueeze(0)) : std::nullopt;
  return by_token(at::scaled_dot_product_attention(by_head(inputs.query), by_head(inputs.key),
                                                   by_head(inputs.value), bias, /*dropout_p=*/0,
                                                   inputs.causal, inputs.scale));
}

// LibTorch's front door drops the log sums, so this calls the kernel that it would choose.
std::optional<PartialAttention> SdpaAttention::attend_partly(const AttentionInputs& inputs) const {
  const Tensor q = by_head(inputs.query);
  const Tensor k = by_head(inputs.key);
  const Tensor v = by_head(inputs.value);
  const double scale = inputs.scale;
  const auto partial = [&](const auto& results) {
    // Some kernels pad the log sums, or give them a last axis of one.
    return PartialAttention{by_token(std::get<0>(results)),
                            by_token(std::get<1>(results).flatten(2).narrow(2, 0, q.size(2)))};
  };
  if (q.is_cpu()) {
    return partial(at::_scaled_dot_product_flash_attention_for_cpu(q, k, v, 0, false, {}, scale));
  }
  if (!q.is_cuda() || q.size(3) % 8 != 0) {  // the front door pads other head sizes
    return std::nullopt;
  }
  switch (static_cast<at::SDPBackend>(at::_fused_sdp_choice(q, k, v, {}, 0, false, scale))) {
    case at::SDPBackend::cudnn_attention:
      return partial(
          at::_scaled_dot_product_cudnn_attention(q, k, v, {}, true, 0, false, false, scale));
    case at::SDPBackend::flash_attention:
      return partial(at::_scaled_dot_product_flash_attention(q, k, v, 0, false, false, scale));
    case at::SDPBackend::efficient_attention:
      return partial(
          at::_scaled_dot_product_efficient_attention(q, k, v, {}, true, 0, false, scale));
    default:
      return std::nullopt;
  }
}

}  // namespace weft
