#pragma once

#include "weft/ops.h"

namespace weft {

/// Whether a transformer's layer is in one of its numbered blocks. The others are its embedders and
/// its head, which are small, and whose errors would go straight to every token.
bool lies_in_a_block(const std::string& path);

/// The matrix of these values, whether they are quantised or not.
inline std::unique_ptr<Matrix> make_matrix(const Ops& ops, const MatrixValues& values,
                                           Placement placement) {
  return values.quantization == Quantization::none ? ops.matrix(values, placement)
                                                   : ops.quantized_matrix(values, placement);
}

/// A linear layer in 8 bits. Each segment of its input has scales of its own, and so a matrix. It
/// quantises the inputs that the op before has not.
class QuantizedLayer : public Matrix {
 public:
  using Keeper = std::function<std::unique_ptr<Matrix>(const MatrixValues&)>;

  /// `keep` makes the matrix of each segment's quantised values.
  QuantizedLayer(const MatrixValues& values, std::vector<int64_t> input_widths,
                 Quantization quantization, const Ops& ops, Placement placement,
                 const Keeper& keep);

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 private:
  Tensor multiply_segment(size_t index, const Tensor& input, const Epilogue& epilogue) const;

  const Ops* ops_;
  Quantization quantization_;
  std::vector<int64_t> widths_;
  std::vector<std::unique_ptr<Matrix>> segments_;
};

}  // namespace weft
