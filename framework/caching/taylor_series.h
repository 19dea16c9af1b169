#pragma once

#include <vector>

#include "weft/tensor.h"

namespace weft {

/// Predicts a tensor from its values at earlier steps, by their finite differences.
class TaylorSeries {
 public:
  explicit TaylorSeries(int64_t order) : order_(order) {}

  /// Keeps `value`.
  void record(int64_t step, Tensor value);
  /// Adds the prediction for a later step to `x`, in place.
  void add_to(const Tensor& x, int64_t step) const;

 private:
  int64_t order_;
  int64_t step_ = -1;                // the last that was recorded
  std::vector<Tensor> differences_;  // from the value itself up
};

}  // namespace weft
