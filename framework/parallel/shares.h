#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "weft/range.h"
#include "weft/tensor.h"

namespace weft {

/// Divides `total` among ranks in whole units, as evenly as can be. A share may be zero.
inline std::vector<int64_t> shares_of(int64_t total, int64_t ranks, int64_t unit = 1) {
  const int64_t units = divide_up(total, unit);
  std::vector<int64_t> shares;
  for (int64_t rank = 0; rank < ranks; ++rank) {
    shares.push_back(std::min(total, unit * (units / ranks + (rank < units % ranks ? 1 : 0))));
    total -= shares.back();
  }
  return shares;
}

/// Where shares lie when they are laid end to end, from `start`.
inline std::vector<Range> ranges_of(const std::vector<int64_t>& shares, int64_t start = 0) {
  std::vector<Range> ranges;
  for (const int64_t share : shares) {
    ranges.push_back({start, start + share});
    start += share;
  }
  return ranges;
}

inline int64_t total_of(const std::vector<int64_t>& shares) {
  return std::reduce(shares.begin(), shares.end());
}

}  // namespace weft
