#include "kernels/cuda/fused_ops.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <algorithm>

#include "kernels/chunk_moments.h"
#include "kernels/cuda/tensor_core_matrix.h"
#include "kernels/page_advice.h"
#include "kernels/tensor_format.h"
#include "weft/layers/conv.h"
#include "weft/quantized_rows.h"

namespace weft::cuda {
namespace {

/// Whether the tensors can be read in packs, and lie on the device of `x` in the format `dtype`.
bool packed(const Tensor& x, at::ScalarType dtype, std::initializer_list<Tensor> tensors) {
  return std::ranges::all_of(tensors, [&](const Tensor& each) {
    return each.defined() && each.device() == x.device() && each.scalar_type() == dtype &&
           each.is_contiguous() && each.size(-1) == x.size(-1) && each.size(-1) % kPack == 0 &&
           reinterpret_cast<uintptr_t>(each.const_data_ptr()) % 16 == 0;
  });
}

bool packed(std::initializer_list<Tensor> tensors) {
  const Tensor& first = *tensors.begin();
  return packed(first, first.scalar_type(), tensors);
}

/// Whether each token of x, [tokens, parts, width], is one run of packs.
bool packed_tokens(const Tensor& x) {
  return x.size(0) > 0 && x.stride(0) % kPack == 0 && packed({x[0]});
}

TokenParts parts_of(const Tensor& x) {
  return {format_of(x), x.data_ptr(), x.size(0), x.size(1), x.size(2), x.stride(0)};
}

}  // namespace

void FusedOps::upload(const Tensor& target, const Tensor& source) const {
  constexpr int64_t kValuesAtOnce = 1 << 23;
  if (!source.is_cpu() || source.dim() == 0 || source.numel() == 0) {
    return Ops::upload(target, source);
  }
  advise_pages(bytes_spanned_by(source), MADV_WILLNEED);  // so that it is read in large requests
  const int64_t rows = divide_up(kValuesAtOnce, source[0].numel());
  for (int64_t first = 0; first < source.size(0); first += rows) {
    const Tensor part = source.slice(0, first, first + rows);
    // LibTorch reuses a pinned buffer once the copies that were queued from it are done.
    const auto pinned = at::TensorOptions(target.dtype()).pinned_memory(target.is_cuda());
    target.slice(0, first, first + rows)
        .copy_(at::empty(part.sizes(), pinned).copy_(part), /*non_blocking=*/true);
  }
}

Tensor FusedOps::unpack(const PackedRows& rows, at::ScalarType dtype) const {
  const Tensor& bytes = rows.bytes;
  Tensor result = at::empty({bytes.size(0), rows.width()}, bytes.options().dtype(dtype));
  launcher_->launch(Unpack{format_of(dtype), rows.packing, bytes.const_data_ptr<uint8_t>(),
                           result.data_ptr(), result.size(0), result.size(1), bytes.stride(0),
                           rows.scales.defined() ? rows.scales.const_data_ptr<float>() : nullptr});
  return result;
}

std::unique_ptr<Matrix> FusedOps::quantized_matrix(const MatrixValues& values,
                                                   Placement placement) const {
  return std::make_unique<TensorCoreMatrix>(values, placement, *this, *launcher_,
                                            fp8_takes_strides());
}

Tensor FusedOps::quantize(const Tensor& x, const Prologue& prologue,
                          Quantization quantization) const {
  using Kind = Prologue::Norm;
  const auto& [norm, gain, shift, eps, activation] = prologue;
  if (!packed({x, gain.defined() ? gain : x, shift.defined() ? shift : x}) ||
      (activation != Activation::none && activation != Activation::gelu_tanh)) {
    // Zeros change no product, and make any width whole packs.
    const Tensor padded =
        at::constant_pad_nd(begin(x, prologue), {0, quantized_depth(x.size(1)) - x.size(1)});
    return quantize(padded.contiguous(), {}, quantization);
  }
  Tensor result = quantized_like(x);
  const Normalize values{.format = format_of(x),
                         .in = x.const_data_ptr(),
                         .out = result.data_ptr(),
                         .rows = x.size(0),
                         .width = x.size(1),
                         .centered = norm != Kind::rms,
                         .eps = static_cast<float>(eps),
                         .gain_offset = norm == Kind::modulated ? 1.0F : 0.0F,
                         .gain = norm != Kind::none ? gain.const_data_ptr() : nullptr,
                         .shift = shift.defined() ? shift.const_data_ptr() : nullptr,
                         .silu = false};
  launcher_->launch(Quantize{values, activation == Activation::gelu_tanh, quantization});
  return result;
}

Tensor FusedOps::normalize(const Tensor& x, bool centered, float gain_offset, const Tensor& gain,
                           const Tensor& shift, double eps, bool silu) const {
  Tensor result = at::empty_like(x);
  launcher_->launch(Normalize{.format = format_of(x),
                              .in = x.const_data_ptr(),
                              .out = result.data_ptr(),
                              .rows = x.size(0),
                              .width = x.size(1),
                              .centered = centered,
                              .eps = static_cast<float>(eps),
                              .gain_offset = gain_offset,
                              .gain = gain.const_data_ptr(),
                              .shift = shift.defined() ? shift.const_data_ptr() : nullptr,
                              .silu = silu});
  return result;
}

Tensor FusedOps::layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                            double eps) const {
  return packed({x, gain, bias}) ? normalize(x, /*centered=*/true, 0, gain, bias, eps)
                                 : Ops::layer_norm(x, gain, bias, eps);
}

Tensor FusedOps::rms_norm(const Tensor& x, const Tensor& gain, double eps) const {
  return packed({x, gain}) ? normalize(x, /*centered=*/false, 0, gain, {}, eps)
                           : Ops::rms_norm(x, gain, eps);
}

Tensor FusedOps::rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                            Activation activation) const {
  if (!packed({x, gain, shift.defined() ? shift : gain})) {
    return Ops::rms_affine(x, gain, shift, eps, activation);
  }
  const bool silu = activation == Activation::silu;
  const Tensor result = normalize(x, /*centered=*/false, 0, gain, shift, eps, silu);
  return silu ? result : activate(result, activation);
}

Tensor FusedOps::norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                               double eps) const {
  return packed({x, scale, shift}) ? normalize(x, /*centered=*/true, 1, scale, shift, eps)
                                   : Ops::norm_modulate(x, shift, scale, eps);
}

void FusedOps::gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const {
  if (!packed({residual, gate, x}) || residual.sizes() != x.sizes()) {
    return Ops::gated_add(residual, gate, x);
  }
  launcher_->launch(GatedAdd{format_of(x), residual.data_ptr(), gate.const_data_ptr(),
                             x.const_data_ptr(), x.size(0), x.size(1)});
}

void FusedOps::qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                            double eps) const {
  if (!packed({qkv, gains}) || !packed(qkv, at::kFloat, {rotation}) ||
      rotation.size(0) != qkv.size(0)) {
    return Ops::qk_norm_rope(qkv, gains, rotation, eps);
  }
  launcher_->launch(QkNormRope{format_of(qkv), qkv.data_ptr(), qkv.size(0), qkv.size(2),
                               qkv.size(3), static_cast<float>(eps), gains.const_data_ptr(),
                               rotation.const_data_ptr<float>()});
}

Tensor FusedOps::sum_squares(const Tensor& x) const {
  if (!packed_tokens(x)) {
    return Ops::sum_squares(x);
  }
  Tensor result = at::empty({x.size(0), x.size(1)}, x.options().dtype(at::kFloat));
  launcher_->launch(SumSquares{parts_of(x), result.data_ptr<float>()});
  return result;
}

void FusedOps::scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                                const Tensor& rotation) const {
  const bool rotates = rotation.defined();
  if (!packed_tokens(x) || !packed({x[0], gains}) || !factors.is_contiguous() ||
      (rotates && (!packed({rotation}) || rotation.size(0) != x.size(0)))) {
    return Ops::scale_and_rotate(x, factors, gains, rotation);
  }
  launcher_->launch(ScaleAndRotate{
      parts_of(x), factors.const_data_ptr<float>(), gains.const_data_ptr(),
      rotates ? rotation.const_data_ptr<float>() : nullptr, rotates ? rotation.size(1) : 0});
}

Tensor FusedOps::channel_moments(const Tensor& x) const {
  constexpr int64_t kRun = 128;
  const Tensor pixels = pixels_as_tokens(x);
  if (!packed({pixels})) {
    return Ops::channel_moments(x);
  }
  const Tensor moments = at::empty({divide_up(pixels.size(0), kRun), 2, pixels.size(1)},
                                   x.options().dtype(at::kFloat));
  launcher_->launch(RunMoments{format_of(x), x.const_data_ptr(), moments.data_ptr<float>(),
                               pixels.size(0), pixels.size(1), kRun});
  return merge_moments(moments, kRun, pixels.size(0));
}

Tensor FusedOps::scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                                Activation activation) const {
  const Tensor pixels = pixels_as_tokens(x);
  if (!packed({pixels}) || !packed(pixels, at::kFloat, {scale, shift})) {
    return Ops::scale_channels(x, scale, shift, activation);
  }
  const bool silu = activation == Activation::silu;
  Tensor result = at::empty_like(x);
  launcher_->launch(ScaleChannels{format_of(x), x.const_data_ptr(), result.data_ptr(),
                                  pixels.size(0), pixels.size(1), scale.const_data_ptr<float>(),
                                  shift.const_data_ptr<float>(), silu});
  return silu ? result : activate(result, activation);
}

Tensor FusedOps::convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
  if (!bias.defined() || !packed({bias}) || bias.dtype() != x.dtype()) {
    return Ops::convolve(x, weight, bias);
  }
  Tensor result = Ops::convolve(x, weight, {}).contiguous(at::MemoryFormat::ChannelsLast);
  launcher_->launch(GatedAdd{format_of(x), result.data_ptr(), bias.const_data_ptr(), nullptr,
                             result.numel() / bias.numel(), bias.numel()});
  return result;
}

}  // namespace weft::cuda
