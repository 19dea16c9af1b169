#include "kernels/cuda/tensor_core_matrix.h"

#include <ATen/ops/_int_mm.h>
#include <ATen/ops/_scaled_mm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include "kernels/tensor_format.h"
#include "weft/quantized_rows.h"

namespace weft::cuda {
namespace {

constexpr int64_t kOutputUnit = 16;
constexpr int64_t kFewestInt8Rows = 32;  // _int_mm refuses 16 or fewer

Tensor with_rows(const Tensor& x, int64_t rows) {
  return x.size(0) >= rows ? x : at::constant_pad_nd(x, {0, 0, 0, rows - x.size(0)});
}

/// Even a single row gets the strides that _scaled_mm checks for.
Tensor dense(const Tensor& x) { return x.clone(at::MemoryFormat::Contiguous); }

}  // namespace

TensorCoreMatrix::TensorCoreMatrix(const MatrixValues& values, Placement placement, const Ops& ops,
                                   const Launcher& launcher, bool takes_strides)
    : ops_(&ops),
      launcher_(&launcher),
      placement_(placement),
      quantization_(values.quantization),
      takes_strides_(takes_strides),
      outputs_(total_size(values.row_blocks, 0)) {
  const Tensor rows = with_rows(at::cat(values.row_blocks), round_up(outputs_, kOutputUnit));
  weight_ = dense(quantized_values(rows, quantization_)).t();
  scales_ = dense(quantized_scales(rows).t());
  if (values.bias.defined()) {
    // With a scale for each row, _scaled_mm adds and writes bfloat16.
    const auto dtype = quantization_ == Quantization::fp8 ? at::kBFloat16 : placement.dtype;
    bias_ =
        at::constant_pad_nd(values.bias, {0, rows.size(0) - outputs_}).to(placement.device, dtype);
  }
}

Tensor TensorCoreMatrix::multiply_fp8(const Tensor& rows) const {
  const Tensor values = quantized_values(rows, quantization_);
  return at::_scaled_mm(takes_strides_ ? values : dense(values), weight_,
                        dense(quantized_scales(rows)), scales_,
                        bias_.defined() ? std::optional(bias_) : std::nullopt, {}, at::kBFloat16,
                        /*use_fast_accum=*/true)
      .to(placement_.dtype);
}

Tensor TensorCoreMatrix::multiply_int8(const Tensor& rows) const {
  const Tensor sums =
      at::_int_mm(quantized_values(with_rows(rows, kFewestInt8Rows), quantization_), weight_);
  const Tensor row_scales = quantized_scales(rows);
  Tensor result = at::empty({rows.size(0), sums.size(1)}, placement_.options());
  launcher_->launch(ScaleSums{format_of(result), sums.const_data_ptr<int32_t>(), result.data_ptr(),
                              result.size(0), result.size(1), row_scales.const_data_ptr<float>(),
                              row_scales.stride(0), scales_.const_data_ptr<float>(),
                              bias_.defined() ? bias_.const_data_ptr() : nullptr});
  return result;
}

Tensor TensorCoreMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  const Tensor& rows = inputs.front();
  if (rows.size(0) == 0) {
    return ops_->finish(at::empty({0, outputs_}, placement_.options()), epilogue);
  }
  const Tensor product =
      quantization_ == Quantization::fp8 ? multiply_fp8(rows) : multiply_int8(rows);
  return ops_->finish(product.narrow(1, 0, outputs_).contiguous(), epilogue);
}

}  // namespace weft::cuda
