#pragma once

#include "kernels/cuda/launcher.h"
#include "weft/ops.h"

namespace weft::cuda {

/// The ops that have GPU kernels. Tensors that a kernel cannot take get the plain definition.
class FusedOps : public Ops {
 public:
  explicit FusedOps(std::unique_ptr<Launcher> launcher) : launcher_(std::move(launcher)) {}

  std::unique_ptr<Matrix> quantized_matrix(const MatrixValues& values,
                                           Placement placement) const override;
  Tensor quantize(const Tensor& x, const Prologue& prologue,
                  Quantization quantization) const override;
  /// Goes through pinned buffers, so that the next part is read while the last is sent.
  void upload(const Tensor& target, const Tensor& source) const override;
  Tensor unpack(const PackedRows& rows, at::ScalarType dtype) const override;
  Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                    double eps) const override;
  Tensor rms_norm(const Tensor& x, const Tensor& gain, double eps) const override;
  Tensor rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                    Activation activation) const override;
  Tensor norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                       double eps) const override;
  void gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const override;
  void qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                    double eps) const override;
  Tensor sum_squares(const Tensor& x) const override;
  void scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                        const Tensor& rotation) const override;
  Tensor channel_moments(const Tensor& x) const override;
  Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                        Activation activation) const override;
  /// LibTorch adds the bias in a slow pass of its own.
  Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) const override;

 private:
  /// Whether _scaled_mm heeds the distance between rows. Its kernel for Ada silently does not.
  virtual bool fp8_takes_strides() const { return false; }
  Tensor normalize(const Tensor& x, bool centered, float gain_offset, const Tensor& gain,
                   const Tensor& shift, double eps, bool silu = false) const;

  std::unique_ptr<Launcher> launcher_;
};

}  // namespace weft::cuda
