#include "kernels/cpu/packed_matrix.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "kernels/cpu/product.h"
#include "weft/quantized_rows.h"

namespace weft::cpu {
namespace {

/// The residual, the room, or else a new tensor.
Tensor result_for(const Epilogue& epilogue, at::IntArrayRef shape, at::ScalarType dtype) {
  Tensor result = epilogue.residual.defined() ? epilogue.residual
                  : epilogue.room.defined()   ? epilogue.room
                                              : at::empty(shape, dtype);
  TORCH_CHECK(result.sizes() == shape, "the residual is ", result.sizes());
  return result;
}

}  // namespace

PackedMatrix::PackedMatrix(const MatrixValues& values, at::ScalarType dtype)
    : inputs_(values.row_blocks.front().size(1)),
      outputs_(total_size(values.row_blocks, 0)),
      panels_(outputs_, inputs_, dtype),
      bias_(Floats::copy_of(values.bias)) {
  at::parallel_for(0, panels_.count(), 1, [&](int64_t first, int64_t last) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t row = panel * kPanelWidth;
      panels_.pack(panel, rows_across(values.row_blocks, row, row + kPanelWidth).to(dtype));
    }
  });
}

std::vector<Tensor> PackedMatrix::operands(std::span<const Tensor> inputs) const {
  TORCH_CHECK(total_size(inputs, 1) == inputs_, "a linear layer takes ", inputs_,
              " channels, and was given ", total_size(inputs, 1));
  std::vector<Tensor> converted;
  bool whole_units = true;
  for (const Tensor& input : inputs) {
    converted.push_back(input.to(operand_dtype(panels_.dtype())).contiguous());
    whole_units = whole_units && input.size(1) % kDepthUnit == 0;
  }
  if (whole_units) {
    return converted;
  }
  return {at::constant_pad_nd(at::cat(converted, 1), {0, panels_.depth() - inputs_})};
}

Tensor PackedMatrix::multiply_and_add(std::span<const Tensor> inputs,
                                      std::span<const Addend> addends, const Epilogue& epilogue,
                                      const Ops& ops) const {
  const bool joins = std::ranges::all_of(addends, [&](const Addend& addend) {
    const auto* packed = dynamic_cast<const PackedMatrix*>(addend.matrix);
    return packed != nullptr && packed->panels_.dtype() == panels_.dtype() &&
           addend.first % kPanelWidth == 0;
  });
  return joins ? multiply_with(inputs, addends, epilogue)
               : Matrix::multiply_and_add(inputs, addends, epilogue, ops);
}

Floats PackedMatrix::bias_with(std::span<const Addend> addends) const {
  if (addends.empty()) {
    return bias_;
  }
  const Tensor sum = at::zeros({outputs_}, at::kFloat);
  const auto add = [&](const PackedMatrix& matrix, int64_t first) {
    if (const float* bias = matrix.bias_.from()) {
      float* to = sum.data_ptr<float>() + first;
      std::transform(bias, bias + matrix.outputs_, to, to, std::plus());
    }
  };
  add(*this, 0);
  for (const Addend& addend : addends) {
    add(static_cast<const PackedMatrix&>(*addend.matrix), addend.first);
  }
  return Floats(sum);
}

Tensor PackedMatrix::multiply_with(std::span<const Tensor> inputs, std::span<const Addend> addends,
                                   const Epilogue& epilogue) const {
  Tensor result = result_for(epilogue, {inputs.front().size(0), outputs_}, panels_.dtype());
  if (result.numel() == 0) {
    return result;
  }
  std::vector<Tensor> left = operands(inputs);
  std::vector<DepthBlock> blocks;
  int64_t start = 0;
  for (const Tensor& operand : left) {
    std::ranges::move(blocks_of(rows_of(operand), start), std::back_inserter(blocks));
    start += operand.size(1);
  }
  for (const Addend& addend : addends) {
    const auto& matrix = static_cast<const PackedMatrix&>(*addend.matrix);
    left.push_back(matrix.operands({&addend.input, 1}).front());
    for (DepthBlock& block : blocks_of(rows_of(left.back()), 0)) {
      block.weights = &matrix.panels_;
      block.first_panel = addend.first / kPanelWidth;
      blocks.insert(blocks.begin(), std::move(block));
    }
  }
  multiply_blocks(blocks, panels_,
                  {.shift = bias_with(addends).from(),
                   .activation = epilogue.activation,
                   .gate = Floats(epilogue.gate).from(),
                   .accumulate = epilogue.residual.defined()},
                  rows_of(result));
  return result;
}

QuantizedMatrix::QuantizedMatrix(const MatrixValues& values, at::ScalarType dtype)
    : dtype_(dtype), weights_(values.row_blocks), bias_(Floats::copy_of(values.bias)) {}

Tensor QuantizedMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  const Tensor& x = inputs.front();
  Tensor result = result_for(epilogue, {x.size(0), weights_.outputs()}, dtype_);
  if (result.numel() == 0) {
    return result;
  }
  const Floats gate(epilogue.gate);
  ColumnMap map{.shift = bias_.from(),
                .activation = epilogue.activation,
                .gate = gate.from(),
                .accumulate = epilogue.residual.defined()};
  const Tensor values = x.slice(1, 0, -kRowTail);
  if (!has_int8_products()) {
    const Tensor wide = values.to(at::kFloat).sub_(kByteOffset).mul_(quantized_scales(x));
    map.scale = weights_.from(0).scales;
    multiply_blocks(blocks_of(rows_of(wide), 0), weights_.panels(), map, rows_of(result));
    return result;
  }
  multiply_blocks(blocks_of(rows_of(values), 0), weights_.panels(), map, rows_of(result),
                  [this, left = rows_of(x)](const Rows& sums, int64_t top, int64_t column) {
                    scale_sums(sums, left.slice(top, sums.count), weights_.from(column));
                  });
  return result;
}

}  // namespace weft::cpu
