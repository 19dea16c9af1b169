#include "weft/matrix.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>

#include "weft/ops.h"

namespace weft {
namespace {

Tensor stacked(const std::vector<Tensor>& blocks, Placement placement, const Ops& ops) {
  if (blocks.size() == 1 && !blocks.front().is_cpu()) {
    return blocks.front().to(placement.options()).contiguous();
  }
  std::vector<int64_t> heights;
  heights.reserve(blocks.size());
  for (const Tensor& block : blocks) {
    heights.push_back(block.size(0));
  }
  Tensor all = at::empty({c10::sum_integers(heights), blocks.front().size(1)}, placement.options());
  const std::vector<Tensor> slots = all.split_with_sizes(heights);
  for (size_t i = 0; i < blocks.size(); ++i) {
    ops.upload(slots[i], blocks[i]);
  }
  return all;
}

}  // namespace

Tensor Matrix::multiply_and_add(std::span<const Tensor> inputs, std::span<const Addend> addends,
                                const Epilogue& epilogue, const Ops& ops) const {
  const Tensor sum = multiply(inputs, {});
  for (const auto& [matrix, input, first, outputs] : addends) {
    matrix->multiply({&input, 1}, {.residual = sum.narrow(1, first, outputs)});
  }
  return ops.finish(sum, epilogue);
}

PlainMatrix::PlainMatrix(const MatrixValues& values, Placement placement, const Ops& ops)
    : ops_(&ops), weight_(stacked(values.row_blocks, placement, ops)) {
  if (values.bias.defined()) {
    bias_ = at::empty({weight_.size(0)}, placement.options()).copy_(values.bias);
  }
}

Tensor PlainMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  Tensor product;
  int64_t column = 0;
  for (const Tensor& input : inputs) {
    const Tensor x = input.to(weight_.scalar_type());
    const Tensor segment = weight_.narrow(1, column, x.size(1)).t();
    column += x.size(1);
    if (product.defined()) {
      product.addmm_(x, segment);
    } else {
      product = bias_.defined() ? at::addmm(bias_, x, segment) : x.mm(segment);
    }
  }
  TORCH_CHECK(column == weight_.size(1), "a linear layer takes ", weight_.size(1),
              " channels, and was given ", column);
  return ops_->finish(product, epilogue);
}

}  // namespace weft
