#pragma once

#include "kernels/format.h"
#include "weft/tensor.h"

namespace weft {

inline Format format_of(at::ScalarType dtype) {
  if (dtype == at::kBFloat16) {
    return Format::bfloat16;
  }
  if (dtype == at::kHalf) {
    return Format::float16;
  }
  TORCH_CHECK(dtype == at::kFloat, "no kernel computes in ", dtype);
  return Format::float32;
}

inline Format format_of(const Tensor& x) { return format_of(x.scalar_type()); }

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

}  // namespace weft
