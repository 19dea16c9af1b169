#include "weft/ops.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/stack.h>

#include "weft/quantized_rows.h"

namespace weft {
namespace {

Tensor wide(const Tensor& x) { return x.to(at::kFloat); }

Tensor unit_variance(const Tensor& x, double eps) {
  return at::layer_norm(wide(x), {x.size(-1)}, {}, {}, eps);
}

Tensor unit_rms(const Tensor& x, double eps) {
  const Tensor values = wide(x);
  return values * (values.square().mean(-1, /*keepdim=*/true) + eps).rsqrt();
}

/// Turns the neighbouring pairs of x by a table that broadcasts to it.
Tensor rotate(const Tensor& x, const Tensor& rotation) {
  const auto halves = [](const Tensor& pairs) {
    return pairs.unflatten(-1, {pairs.size(-1) / 2, 2}).unbind(-1);
  };
  const auto pair = halves(x);
  const auto turn = halves(rotation);
  return at::stack({pair[0] * turn[0] - pair[1] * turn[1], pair[0] * turn[1] + pair[1] * turn[0]},
                   -1)
      .flatten(-2);
}

}  // namespace

std::unique_ptr<Matrix> Ops::matrix(const MatrixValues& values, Placement placement) const {
  return std::make_unique<PlainMatrix>(values, placement, *this);
}

std::unique_ptr<Matrix> Ops::quantized_matrix(const MatrixValues& values,
                                              Placement placement) const {
  return std::make_unique<PlainQuantizedMatrix>(values, placement, *this);
}

Tensor Ops::quantize(const Tensor& x, const Prologue& prologue, Quantization quantization) const {
  return quantize_rows(begin(x, prologue), quantization);
}

Arrival Ops::fetch(const Tensor& source, at::Device device) const {
  return [source, device] { return source.to(device); };
}

std::unique_ptr<Convolution> Ops::convolution(const Tensor& weight, const Tensor& bias) const {
  return std::make_unique<PlainConvolution>(weight, bias, *this);
}

Tensor Ops::layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double eps) const {
  return (unit_variance(x, eps) * gain + bias).type_as(x);
}

Tensor Ops::rms_norm(const Tensor& x, const Tensor& gain, double eps) const {
  return (unit_rms(x, eps) * gain).type_as(x);
}

Tensor Ops::rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                       Activation activation) const {
  const Tensor scaled = unit_rms(x, eps) * gain;
  return activate(shift.defined() ? scaled + shift : scaled, activation).type_as(x);
}

Tensor Ops::norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                          double eps) const {
  return (unit_variance(x, eps) * (wide(scale) + 1) + shift).type_as(x);
}

void Ops::gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const {
  if (gate.defined()) {
    residual.addcmul_(x, gate);
  } else {
    residual.add_(x);
  }
}

Tensor Ops::activate(const Tensor& x, Activation activation) const {
  switch (activation) {
    case Activation::relu:
      return x.relu();
    case Activation::silu:
      return at::silu(x);
    case Activation::gelu:
      return at::gelu(x);
    case Activation::gelu_tanh:
      return at::gelu(x, "tanh");
    case Activation::quick_gelu:
      return (x * (1.702 * wide(x)).sigmoid()).type_as(x);
    case Activation::none:
      break;
  }
  return x;
}

void Ops::qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                       double eps) const {
  const Tensor qk = qkv.narrow(1, 0, 2);
  qk.copy_(rotate(unit_rms(qk, eps) * gains.unsqueeze(1), rotation.unsqueeze(1).unsqueeze(1)));
}

Tensor Ops::rotate_halves(const Tensor& x, const Tensor& rotation) const {
  const Tensor pairs = x.unflatten(1, {-1, 2, rotation.size(1) / 2}).mT().flatten(2);
  return rotate(pairs, rotation.unsqueeze(1)).unflatten(2, {-1, 2}).mT().flatten(1).type_as(x);
}

Tensor Ops::sum_squares(const Tensor& x) const { return wide(x).square().sum(-1); }

void Ops::scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                           const Tensor& rotation) const {
  Tensor scaled = x * factors.unsqueeze(2) * gains;
  if (rotation.defined()) {
    const int64_t period = rotation.size(1);
    scaled = rotate(scaled.unflatten(2, {x.size(2) / period, period}),
                    rotation.unsqueeze(1).unsqueeze(1))
                 .flatten(2);
  }
  x.copy_(scaled);
}

Tensor Ops::channel_moments(const Tensor& x) const {
  const Tensor values = wide(x);
  return at::stack({values.mean({0, 2, 3}), values.var({0, 2, 3}, /*unbiased=*/false)});
}

Tensor Ops::scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                           Activation activation) const {
  return activate(x * scale.view({-1, 1, 1}) + shift.view({-1, 1, 1}), activation).type_as(x);
}

Tensor Ops::convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
  return at::conv2d(x, weight, bias, /*stride=*/1, /*padding=*/weight.size(-1) / 2);
}

Tensor Ops::begin(const Tensor& x, const Prologue& prologue) const {
  const auto& [norm, gain, shift, eps, activation] = prologue;
  switch (norm) {
    case Prologue::Norm::layer:
      return activate(layer_norm(x, gain, shift, eps), activation);
    case Prologue::Norm::modulated:
      return activate(norm_modulate(x, shift, gain, eps), activation);
    case Prologue::Norm::rms:
      return rms_affine(x, gain, shift, eps, activation);
    case Prologue::Norm::none:
      break;
  }
  return activate(x, activation);
}

Tensor Ops::finish(const Tensor& product, const Epilogue& epilogue) const {
  Tensor result = activate(product, epilogue.activation);
  if (!epilogue.residual.defined()) {
    return result;
  }
  gated_add(epilogue.residual, epilogue.gate, result);
  return epilogue.residual;
}

}  // namespace weft
