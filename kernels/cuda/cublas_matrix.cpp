#include "kernels/cuda/cublas_matrix.h"

#include <ATen/ops/_addmm_activation.h>
#include <ATen/ops/addmm.h>

namespace weft::cuda {

Tensor CublasMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  if (inputs.size() != 1 || inputs[0].size(1) != weight().size(1)) {
    return PlainMatrix::multiply(inputs, epilogue);
  }
  auto [activation, residual, gate, room] = epilogue;
  const Tensor x = inputs[0].type_as(weight());
  const auto is_alike = [&](const Tensor& each) {
    return each.defined() && each.dtype() == x.dtype();
  };
  if (bias().defined() && !residual.defined()) {
    if (activation == Activation::gelu_tanh) {
      return at::_addmm_activation(bias(), x, weight().t(), 1, 1, /*use_gelu=*/true);
    }
    if (activation == Activation::none && is_alike(room)) {
      return at::addmm_out(room, bias(), x, weight().t());
    }
  }
  if (!bias().defined() && activation == Activation::none && is_alike(residual) &&
      !gate.defined()) {
    return residual.addmm_(x, weight().t());
  }
  return PlainMatrix::multiply({&x, 1}, epilogue);
}

}  // namespace weft::cuda
