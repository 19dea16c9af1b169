#pragma once

#include <functional>

#include "kernels/cpu/panels.h"
#include "kernels/cpu/vector_integers.h"
#include "kernels/cpu/workers.h"

namespace weft::cpu {

/// One thread's work of quantising rows. It takes a few at a time, which stay in the level 1 cache
/// from their prologue to their rounding.
class Quantizer {
 public:
  explicit Quantizer(int64_t width);

  /// `map` applies first, and then `norm` unless that is null.
  void run(const Rows& in, const ColumnMap& map, const Norm* norm, const Rows& out) const;

 private:
  Scratch values_;
};

/// The right-hand side of a product in 8 bits.
class QuantizedPanels {
 public:
  /// From blocks of quantised rows that stand one above the other.
  explicit QuantizedPanels(const std::vector<Tensor>& row_blocks);

  const Panels& panels() const { return panels_; }
  int64_t outputs() const { return outputs_; }
  /// Of the outputs from `first` on.
  OutputScales from(int64_t first) const { return {&offsets_[first], &scales_[first]}; }

 private:
  int64_t outputs_;
  Panels panels_;
  std::vector<int32_t> offsets_;
  std::vector<float> scales_;
};

}  // namespace weft::cpu
