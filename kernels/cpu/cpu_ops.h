#pragma once

#include "weft/ops.h"

namespace weft::cpu {

/// Each op in one pass over its input.
class CpuOps : public Ops {
 public:
  std::unique_ptr<Matrix> matrix(const MatrixValues& values, Placement placement) const override;
  std::unique_ptr<Matrix> quantized_matrix(const MatrixValues& values,
                                           Placement placement) const override;
  Tensor quantize(const Tensor& x, const Prologue& prologue,
                  Quantization quantization) const override;
  /// Reads the pages in on a thread of its own, which mostly waits for the disk.
  Arrival fetch(const Tensor& source, at::Device device) const override;
  Tensor unpack(const PackedRows& rows, at::ScalarType dtype) const override;
  std::unique_ptr<Convolution> convolution(const Tensor& weight, const Tensor& bias) const override;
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
};

}  // namespace weft::cpu
