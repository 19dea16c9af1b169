#pragma once

#include "weft/matrix.h"

namespace weft::cuda {

/// Gives cuBLAS as much of the epilogue as it can take.
class CublasMatrix : public PlainMatrix {
 public:
  using PlainMatrix::PlainMatrix;

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;
};

}  // namespace weft::cuda
