#include "weft/modulation.h"

#include <ATen/ops/cat.h>

namespace weft {

Modulations::Modulations(const Tensor& rows, int64_t index, const TokenRuns& runs) {
  int64_t first = 0;
  for (const TokenRun& run : runs.list()) {
    const Tensor own = rows[std::ssize(runs_)];
    runs_.push_back({own.size(0) == 2 ? Modulation{own[0], own[1]} : Modulation::nth(own, index),
                     first, first + run.tokens});
    first += run.tokens;
  }
}

Tensor Modulations::apply(
    const Tensor& x, const std::function<Tensor(const Tensor&, const Modulation&)>& layer) const {
  std::vector<Tensor> parts;
  parts.reserve(runs_.size());
  for (const Run& run : runs_) {
    parts.push_back(layer(x.slice(0, run.first, run.last), run.modulation));
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts);
}

}  // namespace weft
