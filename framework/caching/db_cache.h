#pragma once

#include "weft/settings.h"
#include "weft/step_cache.h"

namespace weft {

/// DBCache: skips the middle blocks while the first ones do much as they did in the last computed
/// step, or where a mask says so. What the middle added then, or its extrapolation, stands in.
class DbCache : public CacheMethod {
 public:
  struct Options {
    explicit Options(const Settings& table);

    KeptBlocks kept;
    int64_t taylor_order;
    std::vector<bool> fixed_skips;
    // Without those:
    double threshold;
    int64_t warmup_steps;
    int64_t max_skips;
    int64_t max_consecutive_skips;
  };

  DbCache(const Settings& table, int64_t steps, Warnings& warnings);

  KeptBlocks kept_blocks() const override { return options_.kept; }
  std::unique_ptr<StepCache> start() const override;
  std::vector<bool> fixed_skips() const override { return options_.fixed_skips; }

 private:
  Options options_;
};

}  // namespace weft
