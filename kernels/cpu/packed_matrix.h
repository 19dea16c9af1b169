#pragma once

#include "kernels/cpu/quantizer.h"
#include "weft/matrix.h"

namespace weft::cpu {

/// A weight that is packed once for oneDNN's micro-kernel. 16-bit weights stay 16-bit even where
/// the products are float32.
class PackedMatrix : public Matrix {
 public:
  PackedMatrix(const MatrixValues& values, at::ScalarType dtype);
  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    return multiply_with(inputs, {}, epilogue);
  }
  /// Addends that begin at a panel deepen the same product.
  Tensor multiply_and_add(std::span<const Tensor> inputs, std::span<const Addend> addends,
                          const Epilogue& epilogue, const Ops& ops) const override;

 private:
  Tensor multiply_with(std::span<const Tensor> inputs, std::span<const Addend> addends,
                       const Epilogue& epilogue) const;
  /// The bias, with those of the addends.
  Floats bias_with(std::span<const Addend> addends) const;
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
