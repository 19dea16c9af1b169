#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "weft/component.h"

namespace weft {

/// Takes a float32 vector of sums over this rank's tokens, and returns them for all the tokens. It
/// waits for the device. Ranks that hold the same tokens each count, so use only their ratios. In
/// the planner's dry run they are NaN.
using TokenSum = std::function<std::vector<double>(const Tensor& own_sums)>;

/// What one transformer remembers of one branch of one result. In each step the host calls begin(),
/// runs the first blocks and asks skips(). Then it calls stand_in(), or runs the middle blocks and
/// calls learn(). The tokens are this rank's, and blocks change them in place.
class StepCache {
 public:
  virtual ~StepCache() = default;
  virtual void begin(const Tokens& /*embedded*/) {}
  /// Every rank must answer alike, so the tokens may bear on the answer only through `sum`.
  virtual bool skips(const Tokens& tokens, const TokenSum& sum) = 0;
  virtual void stand_in(Tokens& tokens) const = 0;
  virtual void learn(const Tokens& tokens) = 0;
};

/// How many blocks at each end of a stack run in every step.
struct KeptBlocks {
  int64_t first = 0;
  int64_t last = 0;
};

/// A way to skip the middle blocks, with the settings of one request.
class CacheMethod {
 public:
  virtual ~CacheMethod() = default;
  virtual KeptBlocks kept_blocks() const = 0;
  /// The method outlives the cache.
  virtual std::unique_ptr<StepCache> start() const = 0;
  /// By step, if skips() does not depend on the tokens. Otherwise empty.
  virtual std::vector<bool> fixed_skips() const { return {}; }
};

}  // namespace weft
