#pragma once

#include "weft/matrix.h"

// The plain definitions of what quantization.h describes.
namespace weft {

inline bool is_quantized(const Tensor& x) { return x.scalar_type() == at::kByte; }

/// Room for the quantised rows of `x`.
Tensor quantized_like(const Tensor& x);
Tensor quantize_rows(const Tensor& x, Quantization quantization,
                     int64_t largest_rotation = kLargestRotation);

// Views of quantised rows.
/// [rows, depth], as int8 or float8_e4m3fn.
Tensor quantized_values(const Tensor& rows, Quantization quantization);
/// float32 [rows, 1].
Tensor quantized_scales(const Tensor& rows);

/// The plain definition of a Matrix of quantised rows, which runs on any device.
class PlainQuantizedMatrix : public Matrix {
 public:
  PlainQuantizedMatrix(const MatrixValues& values, Placement placement, const Ops& ops);
  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override;

 private:
  const Ops* ops_;
  MatrixValues values_;
  Placement placement_;
};

}  // namespace weft
