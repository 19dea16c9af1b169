#include "weft/layers/linear.h"

#include <ATen/ops/empty.h>

namespace weft {

Linear::Linear(const Weights& weights, int64_t inputs, int64_t outputs, Bias bias)
    : Linear(weights.loader().matrix({{weights.path()}, {inputs}, outputs, bias == Bias::yes})) {}

Linear Linear::fused(const Weights& weights, const std::vector<std::string>& names, int64_t inputs,
                     int64_t outputs_each, Bias bias) {
  MatrixSpec spec{{}, {inputs}, outputs_each, bias == Bias::yes};
  for (const std::string& name : names) {
    spec.paths.push_back((weights / name).path());
  }
  return Linear(weights.loader().matrix(spec));
}

Linear Linear::segmented(const Weights& weights, std::vector<int64_t> inputs, int64_t outputs) {
  return Linear(weights.loader().matrix({{weights.path()}, std::move(inputs), outputs}));
}

Linear Linear::from_kernel(const Weights& weights, std::vector<int64_t> window, int64_t outputs,
                           Bias bias) {
  const int64_t inputs = c10::multiply_integers(window);
  return Linear(weights.loader().matrix(
      {{weights.path()}, {inputs}, outputs, bias == Bias::yes, std::move(window)}));
}

Tensor Linear::operator()(const Tensor& x, Activation activation) const {
  return matrix_->multiply({&x, 1}, {.activation = activation});
}

Tensor Linear::after(const Tensor& before, const Tensor& x) const {
  const Tensor all = at::empty({before.size(0) + x.size(0), before.size(1)}, before.options());
  const Tensor room = all.slice(0, before.size(0));
  const Tensor result = matrix_->multiply({&x, 1}, {.room = room});
  if (!result.is_alias_of(room)) {
    room.copy_(result);
  }
  all.slice(0, 0, before.size(0)).copy_(before);
  return all;
}

void Linear::add_to(const Tensor& residual, std::initializer_list<Tensor> inputs,
                    const Tensor& gate) const {
  matrix_->multiply(inputs, {.residual = residual, .gate = gate});
}

void Linear::add_gated(const Tensor& residual, const Tensor& x, const Modulations& by_run) const {
  for (const auto& [modulation, first, last] : by_run.runs()) {
    add_to(residual.slice(0, first, last), {x.slice(0, first, last)}, modulation.gate);
  }
}

}  // namespace weft
