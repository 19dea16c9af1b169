#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

namespace weft {

/// Tokens are [tokens, width], with no batch axis. Pictures are [1, channels, height, width].
using Tensor = at::Tensor;
using NamedTensors = std::map<std::string, Tensor>;

/// Where a component's weights live, and the number format that it computes in.
struct Placement {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;

  at::TensorOptions options() const { return at::TensorOptions(device).dtype(dtype); }
};

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

/// The rows of `first`, then those of `second`. Two halves of one tensor are joined without a copy.
Tensor join_rows(const Tensor& first, const Tensor& second);

}  // namespace weft
