#pragma once

#include "framework/parallel/shares.h"
#include "weft/ops.h"

namespace weft {

/// A tensor as its file holds it, or a part of one, with all axes but the first as one. Parts are
/// views, and stay packed.
struct StoredRows {
  static StoredRows of(const Tensor& values) {
    return {values.dim() > 1 ? values.flatten(1) : values.reshape({-1, 1})};
  }

  bool is_packed() const { return packing != Packing::none; }
  int64_t height() const { return data.size(0); }
  int64_t width() const { return is_packed() ? wanted.size() : data.size(1); }

  StoredRows rows(Range range) const;
  StoredRows columns(Range range) const;
  /// The lower half above the upper one. It is a copy.
  StoredRows swapped() const;
  /// The same on the meta device. Like a mapped file, it takes no memory.
  StoredRows hollow(at::ScalarType dtype) const;

  /// [height, width], where the data is. Only packed values are brought to `dtype`.
  Tensor values(const Ops& ops, at::ScalarType dtype) const;
  /// The same for rows on the host, with no rounding.
  Tensor values() const;

  Tensor data;  // the values, or uint8 blocks
  Packing packing = Packing::none;
  Tensor scales = {};  // see PackedRows
  Range wanted = {};   // of the blocks' values
};

}  // namespace weft
