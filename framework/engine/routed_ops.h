#pragma once

#include <map>
#include <string>

#include "weft/ops.h"

namespace weft {

/// Hands each op to the backend that serves it.
class RoutedOps : public Ops {
 public:
  using Routes = std::map<std::string, std::shared_ptr<const Ops>, std::less<>>;

  /// There is a route for every op.
  explicit RoutedOps(Routes routes) : routes_(std::move(routes)) {}

  std::unique_ptr<Matrix> matrix(const MatrixValues& values, Placement placement) const override {
    return of("matrix").matrix(values, placement);
  }
  std::unique_ptr<Matrix> quantized_matrix(const MatrixValues& values,
                                           Placement placement) const override {
    return of("quantized_matrix").quantized_matrix(values, placement);
  }
  Tensor quantize(const Tensor& x, const Prologue& prologue,
                  Quantization quantization) const override {
    return of("quantize").quantize(x, prologue, quantization);
  }
  void upload(const Tensor& target, const Tensor& source) const override {
    of("upload").upload(target, source);
  }
  Arrival fetch(const Tensor& source, at::Device device) const override {
    return of("fetch").fetch(source, device);
  }
  Tensor unpack(const PackedRows& rows, at::ScalarType dtype) const override {
    return of("unpack").unpack(rows, dtype);
  }
  std::unique_ptr<Convolution> convolution(const Tensor& weight,
                                           const Tensor& bias) const override {
    return of("convolution").convolution(weight, bias);
  }
  Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                    double eps) const override {
    return of("layer_norm").layer_norm(x, gain, bias, eps);
  }
  Tensor rms_norm(const Tensor& x, const Tensor& gain, double eps) const override {
    return of("rms_norm").rms_norm(x, gain, eps);
  }
  Tensor rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                    Activation activation) const override {
    return of("rms_affine").rms_affine(x, gain, shift, eps, activation);
  }
  Tensor norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                       double eps) const override {
    return of("norm_modulate").norm_modulate(x, shift, scale, eps);
  }
  void gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const override {
    of("gated_add").gated_add(residual, gate, x);
  }
  Tensor activate(const Tensor& x, Activation activation) const override {
    return of("activate").activate(x, activation);
  }
  void qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                    double eps) const override {
    of("qk_norm_rope").qk_norm_rope(qkv, gains, rotation, eps);
  }
  Tensor rotate_halves(const Tensor& x, const Tensor& rotation) const override {
    return of("rotate_halves").rotate_halves(x, rotation);
  }
  Tensor sum_squares(const Tensor& x) const override { return of("sum_squares").sum_squares(x); }
  void scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                        const Tensor& rotation) const override {
    of("scale_and_rotate").scale_and_rotate(x, factors, gains, rotation);
  }
  Tensor channel_moments(const Tensor& x) const override {
    return of("channel_moments").channel_moments(x);
  }
  Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                        Activation activation) const override {
    return of("scale_channels").scale_channels(x, scale, shift, activation);
  }
  Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias) const override {
    return of("convolve").convolve(x, weight, bias);
  }

 private:
  const Ops& of(std::string_view op) const { return *routes_.find(op)->second; }

  Routes routes_;
};

}  // namespace weft
