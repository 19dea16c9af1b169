#include "weft/matrix.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>

#include "weft/ops.h"

namespace weft {

PlainMatrix::PlainMatrix(const MatrixValues& values, Placement placement, const Ops& ops)
    : ops_(&ops) {
  int64_t outputs = 0;
  for (const Tensor& block : values.row_blocks) {
    outputs += block.size(0);
  }
  weight_ = at::empty({outputs, values.row_blocks.front().size(1)}, placement.options());
  int64_t row = 0;
  for (const Tensor& block : values.row_blocks) {
    weight_.narrow(0, row, block.size(0)).copy_(block);
    row += block.size(0);
  }
  if (values.bias.defined()) {
    bias_ = at::empty({outputs}, placement.options()).copy_(values.bias);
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
