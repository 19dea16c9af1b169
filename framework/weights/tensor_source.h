#pragma once

#include <string>

#include "weft/tensor.h"

namespace weft {

/// One component's stored tensors, by name.
class TensorSource {
 public:
  virtual ~TensorSource() = default;
  /// A host tensor that must not be written to. Throws if it is missing or has another shape.
  virtual Tensor read(const std::string& name, at::IntArrayRef shape) = 0;
  /// The same checks, where no value is needed.
  virtual void check(const std::string& name, at::IntArrayRef shape) { read(name, shape); }
  /// Whether any tensor lies at or below `path`.
  virtual bool contains(const std::string& path) const = 0;
  virtual void leave_unused(const std::string& path) = 0;
  /// Throws if a tensor was neither read nor left unused.
  virtual void refuse_leftovers() const = 0;
};

}  // namespace weft
