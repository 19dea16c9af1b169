#pragma once

#include "kernels/cuda/tensor_core_matrix.h"

namespace weft::cuda::hopper {

/// Puts the scales and the whole epilogue into one kernel, where the sizes and the format allow.
class HopperMatrix : public TensorCoreMatrix {
 public:
  using TensorCoreMatrix::TensorCoreMatrix;

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;
};

}  // namespace weft::cuda::hopper
