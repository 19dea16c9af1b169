#pragma once

#include "kernels/cpu/quantizer.h"

namespace weft::cpu {

/// One head's keys and values, packed for the products of attention.
class PackedHead {
 public:
  /// Each is [keys, head size]. With a `key_center`, the keys are taken from it and quantised.
  PackedHead(const Tensor& key, const Tensor& value, const Tensor& key_center);

  /// Writes the scores of some queries against a panel of keys. The queries are quantised rows if
  /// the keys are.
  void score(const Rows& queries, int64_t panel, const Rows& scores) const;
  /// Adds the values from key `first` on to `outputs`, by their weights.
  void weigh(const Rows& weights, int64_t first, const Rows& outputs) const;

 private:
  std::optional<Panels> keys_;
  std::optional<QuantizedPanels> quantized_keys_;
  Panels values_;  // [head size, keys]
};

}  // namespace weft::cpu
