#pragma once

#include "kernels/cuda/launcher.h"
#include "weft/ops.h"

namespace weft::cuda {

/// A Matrix of quantised rows, on LibTorch's products in fp8 and int8.
class TensorCoreMatrix : public Matrix {
 public:
  /// The ops and the launcher outlive it. See FusedOps for `takes_strides`.
  TensorCoreMatrix(const MatrixValues& values, Placement placement, const Ops& ops,
                   const Launcher& launcher, bool takes_strides);

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 private:
  Tensor multiply_fp8(const Tensor& rows) const;
  Tensor multiply_int8(const Tensor& rows) const;

  const Ops* ops_;
  const Launcher* launcher_;
  Placement placement_;
  Quantization quantization_;
  bool takes_strides_;
  int64_t outputs_;
  // These have more outputs, up to what the products take.
  Tensor weight_;  // [depth, outputs], by columns
  Tensor scales_;  // [1, outputs]
  Tensor bias_;
};

}  // namespace weft::cuda
