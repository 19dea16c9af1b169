#include "weft/positions.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <cmath>

namespace weft {

Tensor sinusoids(const Tensor& values, int64_t width) {
  constexpr double kLongestPeriod = 10000;
  const int64_t half = width / 2;
  const Tensor steps = at::arange(half, values.options().dtype(at::kFloat));
  const Tensor angles =
      values.to(at::kFloat).outer((-std::log(kLongestPeriod) * steps / half).exp());
  return at::cat({angles.cos(), angles.sin()}, 1);
}

Tensor rotary_table(const Tensor& positions, std::span<const int64_t> axis_widths, double theta) {
  const Tensor exact = positions.to(at::kDouble);
  std::vector<Tensor> by_axis;
  for (const int64_t width : axis_widths) {
    const Tensor exponents = at::arange(0, width, 2, exact.options()) / width;
    const auto axis = static_cast<int64_t>(by_axis.size());
    by_axis.push_back(exact.select(1, axis).outer((-std::log(theta) * exponents).exp()));
  }
  return rotations_by(at::cat(by_axis, 1));
}

Tensor rotations_by(const Tensor& angles) {
  return at::stack({angles.cos(), angles.sin()}, -1).flatten(1).to(at::kFloat);
}

}  // namespace weft
