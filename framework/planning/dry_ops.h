#pragma once

#include <set>

#include "framework/planning/timeline.h"
#include "weft/attention_backend.h"
#include "weft/ops.h"

// The kernels of a dry run. They check shapes, take memory and time as real ones would, and
// compute nothing. The timeline outlives them.
namespace weft {

class DryOps : public Ops {
 public:
  explicit DryOps(Timeline& timeline) : timeline_(&timeline) {}

  std::unique_ptr<Matrix> matrix(const MatrixValues& values, Placement placement) const override;
  std::unique_ptr<Matrix> quantized_matrix(const MatrixValues& values,
                                           Placement placement) const override {
    return matrix(values, placement);
  }
  Tensor quantize(const Tensor& x, const Prologue& prologue,
                  Quantization quantization) const override;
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
  Tensor activate(const Tensor& x, Activation activation) const override;
  void qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                    double eps) const override;
  Tensor sum_squares(const Tensor& x) const override;
  void scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                        const Tensor& rotation) const override;
  Tensor channel_moments(const Tensor& x) const override;
  Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                        Activation activation) const override;

 private:
  Timeline* timeline_;
};

class DryAttention : public AttentionBackend {
 public:
  /// It notes each number of keys that it is given in `key_counts`, unless that is null.
  DryAttention(Timeline& timeline, std::set<int64_t>* key_counts)
      : timeline_(&timeline), key_counts_(key_counts) {}

  std::optional<std::string> objection(const AttentionKind& /*kind*/,
                                       Placement /*placement*/) const override {
    return std::nullopt;
  }
  Tensor attend(const AttentionInputs& inputs) const override;
  std::optional<PartialAttention> attend_partly(const AttentionInputs& inputs) const override;

 private:
  Timeline* timeline_;
  std::set<int64_t>* key_counts_;
};

}  // namespace weft
