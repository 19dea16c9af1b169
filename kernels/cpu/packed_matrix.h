#pragma once

#include "kernels/cpu/quantizer.h"
#include "weft/matrix.h"

namespace weft::cpu {

/// A weight that is packed once for oneDNN's micro-kernel. 16-bit weights stay 16-bit even where
/// the products are float32.
class PackedMatrix : public Matrix {
 public:
  PackedMatrix(const MatrixValues& values, at::ScalarType dtype);
  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 private:
  /// The inputs in the products' format, each a whole number of kDepthUnit wide.
  std::vector<Tensor> operands(std::span<const Tensor> inputs) const;

  int64_t inputs_;
  int64_t outputs_;
  Panels panels_;
  Floats bias_;
};

/// The same in int8. Without instructions for that, its weights are widened a block at a time.
class QuantizedMatrix : public Matrix {
 public:
  QuantizedMatrix(const MatrixValues& values, at::ScalarType dtype);
  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 private:
  at::ScalarType dtype_;  // of its results
  QuantizedPanels weights_;
  Floats bias_;
};

}  // namespace weft::cpu
