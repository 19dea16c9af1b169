#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace weft {

/// The keys of a [cache] table with a mask.
struct FixedSchedule {
  int64_t first_blocks = 0;
  int64_t last_blocks = 0;
  int64_t taylor_order = 0;
  std::vector<int64_t> mask = {};

  bool operator==(const FixedSchedule&) const = default;
};

/// A schedule's quality. Once that is known to be below `floor`, any value below it will do.
using Judge = std::function<double(const FixedSchedule&, double floor)>;

struct SearchGoal {
  int64_t steps;
  int64_t blocks;
  double quality;
  int64_t trials;  // the most calls of the judge
};

/// Schedules that reach the quality, each with fewer blocks to run than the one before.
std::vector<FixedSchedule> search_schedules(const SearchGoal& goal, const Judge& judge);

}  // namespace weft
