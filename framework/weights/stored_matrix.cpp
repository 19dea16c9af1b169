#include "framework/weights/stored_matrix.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

namespace weft {

MatrixValues StoredMatrix::values(const Ops& ops, Placement placement) const {
  MatrixValues result{{}, bias};
  std::vector<Tensor> row;
  for (StoredRows piece : pieces) {
    if (piece.is_packed() && piece.data.device() != placement.device) {
      piece.data = uploaded(piece.data, ops, {placement.device, at::kByte});
    }
    if (piece.scales.defined()) {
      piece.scales = piece.scales.to(placement.device);
    }
    row.push_back(piece.values(ops, placement.dtype));
    if (row.size() == across) {
      result.row_blocks.push_back(across == 1 ? row.front() : at::cat(row, 1));
      row.clear();
    }
  }
  return result;
}

Tensor uploaded(const Tensor& stored, const Ops& ops, Placement placement) {
  Tensor copy = at::empty(stored.sizes(), placement.options());
  ops.upload(copy, stored);
  return copy;
}

}  // namespace weft
