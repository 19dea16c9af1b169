#pragma once

#include "framework/weights/stored_rows.h"

namespace weft {

/// One rank's part of a linear layer, as its files hold it.
struct StoredMatrix {
  bool is_packed() const { return std::ranges::any_of(pieces, &StoredRows::is_packed); }
  /// Brings packed pieces to the device, and unpacks them there.
  MatrixValues values(const Ops& ops, Placement placement) const;

  std::vector<StoredRows> pieces;  // row by row of their grid
  size_t across = 1;               // the pieces that stand side by side
  Tensor bias = {};
};

/// A contiguous copy on the device.
Tensor uploaded(const Tensor& stored, const Ops& ops, Placement placement);

/// A matrix that exists only while it multiplies.
class TransientMatrix : public Matrix {
 public:
  using Maker = std::function<std::shared_ptr<const Matrix>()>;

  explicit TransientMatrix(Maker make) : make_(std::move(make)) {}

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    return make_()->multiply(inputs, epilogue);
  }
  Tensor multiply_and_add(std::span<const Tensor> inputs, std::span<const Addend> addends,
                          const Epilogue& epilogue, const Ops& ops) const override {
    return make_()->multiply_and_add(inputs, addends, epilogue, ops);
  }

 private:
  Maker make_;
};

}  // namespace weft
