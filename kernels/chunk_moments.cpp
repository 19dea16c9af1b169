#include "kernels/chunk_moments.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/stack.h>

namespace weft {

Tensor merge_moments(const Tensor& moments, int64_t run_length, int64_t pixels) {
  const Tensor remaining = at::arange(pixels, 0, -run_length, moments.options().dtype(at::kLong));
  const Tensor shares = remaining.clamp_max(run_length).unsqueeze(1) / pixels;
  const Tensor means = moments.select(1, 0);
  const Tensor mean = (shares * means).sum(0);
  return at::stack({mean, (shares * (moments.select(1, 1) + (means - mean).square())).sum(0)});
}

}  // namespace weft
