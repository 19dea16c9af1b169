#include "weft/quantized_rows.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "weft/ops.h"

namespace weft {
namespace {

Tensor rotated(const Tensor& x, int64_t size) {
  std::vector<float> signs(x.size(1));
  for (size_t i = 0; i < signs.size(); ++i) {
    signs[i] = (kRotationSigns >> i % kSmallestRotation & 1) != 0 ? -1 : 1;
  }
  Tensor result = x * at::tensor(signs).to(x.device());
  for (int64_t stride = 1; stride < size; stride *= 2) {
    const auto pair = result.unflatten(1, {x.size(1) / (2 * stride), 2, stride}).unbind(2);
    result = at::stack({pair[0] + pair[1], pair[0] - pair[1]}, 2).flatten(1);
  }
  return result / std::sqrt(size);
}

}  // namespace

Tensor quantized_like(const Tensor& x) {
  return at::empty({x.size(0), quantized_depth(x.size(1)) + kRowTail},
                   x.options().dtype(at::kByte));
}

Tensor quantize_rows(const Tensor& x, Quantization quantization, int64_t largest_rotation) {
  const int64_t depth = quantized_depth(x.size(1));
  const bool is_whole = quantization == Quantization::int8;
  const Tensor padded = at::constant_pad_nd(x.to(at::kFloat), {0, depth - x.size(1)});
  const Tensor values = is_whole ? rotated(padded, rotation_size(depth, largest_rotation)) : padded;
  const Tensor scales = values.abs().amax(1, /*keepdim=*/true).clamp_min(kSmallestPeak) /
                        (is_whole ? kLargestInt8 : kLargestFp8);
  Tensor rows = quantized_like(x);
  quantized_values(rows, quantization)
      .copy_(is_whole ? (values / scales).round() : values / scales);
  quantized_scales(rows).copy_(scales);
  return rows;
}

Tensor quantized_values(const Tensor& rows, Quantization quantization) {
  return rows.slice(1, 0, -kRowTail)
      .view(quantization == Quantization::int8 ? at::kChar : at::kFloat8_e4m3fn);
}

Tensor quantized_scales(const Tensor& rows) {
  return rows.narrow(1, rows.size(1) - kRowTail, sizeof(float)).view(at::kFloat);
}

PlainQuantizedMatrix::PlainQuantizedMatrix(const MatrixValues& values, Placement placement,
                                           const Ops& ops)
    : ops_(&ops),
      values_{{at::cat(values.row_blocks)}, {}, values.quantization},
      placement_(placement) {
  if (values.bias.defined()) {
    values_.bias = values.bias.to(placement.options(), false, /*copy=*/true);
  }
}

Tensor PlainQuantizedMatrix::multiply(std::span<const Tensor> inputs,
                                      const Epilogue& epilogue) const {
  const auto wide = [&](const Tensor& rows) {
    return quantized_values(rows, values_.quantization).to(at::kFloat) * quantized_scales(rows);
  };
  const Tensor product = wide(inputs.front()).mm(wide(values_.row_blocks.front()).t());
  return ops_->finish(
      (values_.bias.defined() ? product + values_.bias : product).to(placement_.dtype), epilogue);
}

}  // namespace weft
