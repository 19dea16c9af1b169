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
  bool has_several_prompts() const { return !parts_[1].empty(); }

  // No two samples ever have the same seed.
  std::vector<Order> to_search_on(int64_t count) { return take(count, parts_[0]); }
  std::vector<Order> to_measure_on(int64_t count) {
    return take(count, parts_[has_several_prompts() ? 1 : 0]);
  }

 private:
  /// Evenly from the part, or round and round.
  std::vector<Order> take(int64_t count, const std::vector<Order>& part);

  int64_t steps_;
  int64_t left_out_ = 0;
  std::array<std::vector<Order>, 2> parts_;  // new prompts go to each in turn
  std::set<int64_t> seeds_;
};

}  // namespace weft
