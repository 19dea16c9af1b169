#include "kernels/cpu/packed_matrix.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include <numeric>

#include "kernels/cpu/product.h"

namespace weft::cpu {
namespace {

int64_t total_size(std::span<const Tensor> tensors, int64_t axis) {
  return std::accumulate(tensors.begin(), tensors.end(), int64_t{0},
                         [&](int64_t sum, const Tensor& each) { return sum + each.size(axis); });
}

/// Rows `first` to `last` of blocks that stand one above the other.
Tensor rows_across(const std::vector<Tensor>& blocks, int64_t first, int64_t last) {
  std::vector<Tensor> parts;
  for (const Tensor& block : blocks) {
    if (first < block.size(0) && last > 0) {
      parts.push_back(block.slice(0, std::max<int64_t>(first, 0), last));
    }
    first -= block.size(0);
    last -= block.size(0);
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts);
}

}  // namespace

PackedMatrix::PackedMatrix(const MatrixValues& values, at::ScalarType dtype)
    : inputs_(values.row_blocks.front().size(1)),
      outputs_(total_size(values.row_blocks, 0)),
      panels_(outputs_, inputs_, dtype),
      bias_(values.bias.defined() ? values.bias.to(at::kFloat, false, /*copy=*/true) : Tensor()) {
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

Tensor PackedMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  const int64_t rows = inputs.front().size(0);
  const bool in_place = epilogue.residual.defined();
  Tensor result = in_place ? epilogue.residual : at::empty({rows, outputs_}, panels_.dtype());
  TORCH_CHECK(result.sizes() == at::IntArrayRef({rows, outputs_}), "the residual is ",
              result.sizes());
  if (result.numel() == 0) {
    return result;
  }
  const std::vector<Tensor> left = operands(inputs);
  std::vector<DepthBlock> blocks;
  int64_t start = 0;
  for (const Tensor& operand : left) {
    std::ranges::move(blocks_of(rows_of(operand), start), std::back_inserter(blocks));
    start += operand.size(1);
  }
  multiply_blocks(blocks, panels_,
                  {.shift = bias_.from(),
                   .activation = epilogue.activation,
                   .gate = Floats(epilogue.gate).from(),
                   .accumulate = in_place},
                  rows_of(result));
  return result;
}

}  // namespace weft::cpu
