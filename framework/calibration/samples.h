#pragma once

#include "framework/engine/order.h"

namespace weft {

/// A job's orders, parted into those to search on and those to measure on.
class Samples {
 public:
  /// Takes the orders that have as many steps as the first, because a mask fits one number.
  explicit Samples(const std::vector<Order>& orders);

  int64_t steps() const { return steps_; }
  int64_t left_out() const { return left_out_; }
  /// If not, only their seeds tell the two parts apart.
  bool has_several_prompts() const { return prompts_.size() > 1; }

  // No two samples ever have the same seed.
  std::vector<Order> to_search_on(int64_t count) { return take(count, 0); }
  std::vector<Order> to_measure_on(int64_t count) {
    return take(count, has_several_prompts() ? 1 : 0);
  }

 private:
  /// From every second prompt, round and round.
  std::vector<Order> take(int64_t count, size_t first);

  int64_t steps_;
  int64_t left_out_ = 0;
  std::vector<Order> prompts_;  // the first order that has each
  std::set<int64_t> seeds_;
};

}  // namespace weft
