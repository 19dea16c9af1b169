#pragma once

#include "framework/weights/tensor_source.h"

namespace weft {

/// Weights of any shape that is asked for, scaled so that activations stay finite. For benchmarks.
class RandomWeights : public TensorSource {
 public:
  StoredRows read(const std::string& name, at::IntArrayRef shape) override;
  StoredRows outline(const std::string& name, at::IntArrayRef shape, at::ScalarType dtype) override;
  bool contains(const std::string& /*path*/) const override { return false; }
  void leave_unused(const std::string& /*path*/) override {}
  void refuse_leftovers() const override {}

 private:
  Tensor values_;  // every tensor is a view of its start
};

}  // namespace weft
