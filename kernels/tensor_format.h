#pragma once

#include <numeric>
#include <span>
#include <string_view>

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
  if (dtype == at::kChar || dtype == at::kByte) {
    return Format::int8;
  }
  TORCH_CHECK(dtype == at::kFloat, "no kernel computes in ", dtype);
  return Format::float32;
}

inline Format format_of(const Tensor& x) { return format_of(x.scalar_type()); }

inline int64_t total_size(std::span<const Tensor> tensors, int64_t axis) {
  return std::accumulate(tensors.begin(), tensors.end(), int64_t{0},
                         [&](int64_t sum, const Tensor& each) { return sum + each.size(axis); });
}

/// From the first row of a host tensor to the end of its last.
inline std::string_view bytes_spanned_by(const Tensor& x) {
  const int64_t values = x.numel() == 0 ? 0 : (x.size(0) - 1) * x.stride(0) + x.numel() / x.size(0);
  return {static_cast<const char*>(x.const_data_ptr()),
          static_cast<size_t>(values * x.element_size())};
}

}  // namespace weft
