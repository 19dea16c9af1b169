#pragma once

#include <string>

#include "framework/weights/stored_rows.h"

namespace weft {

/// One component's stored tensors, by name.
class TensorSource {
 public:
  virtual ~TensorSource() = default;
  /// Read-only rows on the host. Throws if the tensor is missing or has another shape.
  virtual StoredRows read(const std::string& name, at::IntArrayRef shape) = 0;
  /// The same where no value is needed: see StoredRows::hollow.
  virtual StoredRows outline(const std::string& name, at::IntArrayRef shape, at::ScalarType dtype) {
    return read(name, shape).hollow(dtype);
  }
  /// Whether any tensor lies at or below `path`.
  virtual bool contains(const std::string& path) const = 0;
  virtual void leave_unused(const std::string& path) = 0;
  /// Throws if a tensor was neither read nor left unused.
  virtual void refuse_leftovers() const = 0;
};

}  // namespace weft
