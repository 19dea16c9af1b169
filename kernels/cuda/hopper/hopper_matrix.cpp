#include "kernels/cuda/hopper/hopper_matrix.h"

#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAStream.h>

#include "kernels/cuda/hopper/product.h"
#include "kernels/cuda/hopper/tensors.h"

namespace weft::cuda::hopper {
namespace {

bool fits_the_kernel(const Tensor& x) {
  return x.scalar_type() == at::kBFloat16 && has_aligned_rows(x);
}

bool fits_the_kernel(const Epilogue& epilogue) {
  return (epilogue.activation == Activation::none ||
          epilogue.activation == Activation::gelu_tanh) &&
         (!epilogue.residual.defined() || fits_the_kernel(epilogue.residual)) &&
         (!epilogue.gate.defined() || fits_the_kernel(epilogue.gate));
}

}  // namespace

Tensor HopperMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  if (placement_.dtype != at::kBFloat16 || outputs_ % kOutputGroup != 0 || inputs[0].size(0) == 0) {
    return TensorCoreMatrix::multiply(inputs, epilogue);
  }
  if (!fits_the_kernel(epilogue)) {
    return ops_->finish(multiply(inputs, {}), epilogue);
  }
  const Tensor rows = with_aligned_rows(inputs[0]);
  const bool adds = epilogue.residual.defined();
  Tensor result = adds ? epilogue.residual : epilogue.room;
  if (!result.defined() || !fits_the_kernel(result)) {
    result = at::empty({rows.size(0), outputs_}, placement_.options());
  }
  run({.quantization = quantization_,
       .rows = rows.const_data_ptr(),
       .weight = weight_.const_data_ptr(),
       .row_count = rows.size(0),
       .outputs = outputs_,
       .depth_bytes = weight_.size(0),
       .row_stride = rows.stride(0),
       .weight_stride = weight_.stride(1),
       .column_scales = scales_.const_data_ptr<float>(),
       .bias = data_or_null(bias_),
       .gelu_tanh = epilogue.activation == Activation::gelu_tanh,
       .gate = adds ? data_or_null(epilogue.gate) : nullptr,
       .result = result.data_ptr(),
       .result_stride = result.stride(0),
       .adds = adds},
      c10::cuda::getCurrentCUDAStream());
  return result;
}

}  // namespace weft::cuda::hopper
