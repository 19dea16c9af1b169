#include "qwen2_layers.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

namespace weft::text {

Tensor rotate_halves(const Tensor& x, const Tensor& rotation) {
  const auto half = x.unflatten(1, {-1, 2, rotation.size(1) / 2}).unbind(2);
  const auto turn = rotation.unflatten(1, {1, -1, 2}).unbind(3);
  return at::stack({half[0] * turn[0] - half[1] * turn[1], half[0] * turn[1] + half[1] * turn[0]},
                   2)
      .flatten(1)
      .type_as(x);
}

GatedMlp::GatedMlp(const Weights& weights, int64_t width, int64_t hidden, Activation activation,
                   Bias bias)
    : in_(weights / "gate_proj", width, hidden, bias),
      activation_(activation),
      gated_(weights / "up_proj", width, hidden, bias),
      out_(weights / "down_proj", hidden, width, bias) {}

}  // namespace weft::text
