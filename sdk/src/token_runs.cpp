#include "weft/token_runs.h"

#include <ATen/ops/stack.h>

#include <algorithm>

namespace weft {

TokenRuns::TokenRuns(std::vector<TokenRun> runs) : runs_(std::move(runs)) {
  if (runs_.empty()) {
    runs_.push_back({std::numeric_limits<int32_t>::max()});
  }
}

TokenRuns TokenRuns::part(int64_t first, int64_t last) const {
  TokenRuns result = *this;
  int64_t start = 0;
  for (TokenRun& run : result.runs_) {
    const int64_t end = start + run.tokens;
    run.tokens = std::clamp(end, first, last) - std::clamp(start, first, last);
    start = end;
  }
  return result;
}

Tensor TokenRuns::timesteps(const Tensor& by_step) const {
  std::vector<Tensor> by_run;
  by_run.reserve(runs_.size());
  for (const TokenRun& run : runs_) {
    by_run.push_back(by_step.clamp_max(run.ceiling));
  }
  return at::stack(by_run, 1).flatten();
}

}  // namespace weft
