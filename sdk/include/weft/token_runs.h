#pragma once

#include <limits>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// Consecutive tokens that share a timestep: the step's, but at most `ceiling`. A given frame has
/// a ceiling of zero.
struct TokenRun {
  int64_t tokens = 0;
  float ceiling = std::numeric_limits<float>::infinity();
};

/// The runs of a pass's main tokens, in order. Some may be empty.
class TokenRuns {
 public:
  /// By default one run holds all tokens, however many there are.
  explicit TokenRuns(std::vector<TokenRun> runs = {});

  const std::vector<TokenRun>& list() const { return runs_; }
  /// The runs of the tokens from `first` up to `last`.
  TokenRuns part(int64_t first, int64_t last) const;
  /// [steps] to [steps * runs].
  Tensor timesteps(const Tensor& by_step) const;

 private:
  std::vector<TokenRun> runs_;
};

}  // namespace weft
