#pragma once

#include <functional>
#include <memory>

#include "weft/activation.h"
#include "weft/convolution.h"
#include "weft/matrix.h"
#include "weft/tensor.h"

namespace weft {

/// Gives a tensor that is on its way to a device. Work that is queued afterwards may use it.
using Arrival = std::function<Tensor()>;

/// The operations that layers are made of, each with its plain ATen definition. That definition is
/// the oracle for kernels, and what runs on a device that has none. An op backend overrides any of
/// them. All compute in float32 and round once, to the format of `x`.
class Ops {
 public:
  virtual ~Ops() = default;

  virtual std::unique_ptr<Matrix> matrix(const MatrixValues& values, Placement placement) const;
  /// The same, of rows from quantize(). Its one input is such rows too.
  virtual std::unique_ptr<Matrix> quantized_matrix(const MatrixValues& values,
                                                   Placement placement) const;
  /// The prologue's result as quantised rows. A backend that overrides this and quantized_matrix()
  /// may code the values in its own way.
  virtual Tensor quantize(const Tensor& x, const Prologue& prologue,
                          Quantization quantization) const;
  /// Copies weights, which may lie in a mapped file, to the device. It need not wait for that.
  virtual void upload(const Tensor& target, const Tensor& source) const { target.copy_(source); }
  /// Starts to bring weights from a mapped file to the device, beside the work that comes first.
  virtual Arrival fetch(const Tensor& source, at::Device device) const;
  /// The values, times their row's scale: [rows, width], where the bytes are. The plain definition
  /// works on the host.
  virtual Tensor unpack(const PackedRows& rows, at::ScalarType dtype) const;
  /// weight: [outputs, inputs, frames, side, side], on its device and in its format.
  virtual std::unique_ptr<Convolution> convolution(const Tensor& weight, const Tensor& bias) const;

  // x: [tokens, width]. The other tensors: [width].
  virtual Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                            double eps) const;
  virtual Tensor rms_norm(const Tensor& x, const Tensor& gain, double eps) const;
  /// activation(RMS norm * gain + shift). An undefined shift is zero.
  virtual Tensor rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                            Activation activation) const;
  /// Layer norm, times (1 + scale), plus shift.
  virtual Tensor norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                               double eps) const;
  /// residual += gate * x. An undefined gate is one.
  virtual void gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const;
  virtual Tensor activate(const Tensor& x, Activation activation) const;

  /// RMS-normalises each head of q and k in place, then rotates its neighbouring pairs.
  /// qkv: [tokens, 3, heads, head size]. gains: [2, head size]. rotation: see rotary_table().
  virtual void qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                            double eps) const;

  /// The rotary embedding of language models, which pairs the two halves of each head.
  /// x: [tokens, heads * head size].
  virtual Tensor rotate_halves(const Tensor& x, const Tensor& rotation) const;

  // The two halves of an RMS norm whose rows may lie on several ranks. x: [tokens, parts, width].
  /// Returns float32 [tokens, parts].
  virtual Tensor sum_squares(const Tensor& x) const;
  /// Multiplies x in place by float32 `factors` [tokens, parts] and by `gains` [parts, width], then
  /// rotates its pairs. `rotation` may be undefined, and repeats if it is narrower than x.
  virtual void scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                                const Tensor& rotation) const;

  // x: a channels-last picture.
  /// Each channel's mean and variance: float32 [2, channels].
  virtual Tensor channel_moments(const Tensor& x) const;
  /// activation(x * scale + shift), with float32 [channels] scale and shift.
  virtual Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                                Activation activation) const;
  /// A convolution that pads each border with side / 2 zeros.
  virtual Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) const;

  /// Applies a prologue on its own.
  Tensor begin(const Tensor& x, const Prologue& prologue) const;
  /// Applies an epilogue to a product that was computed without it.
  Tensor finish(const Tensor& product, const Epilogue& epilogue) const;
};

}  // namespace weft
