#pragma once

#include <functional>
#include <vector>

#include "weft/token_runs.h"

namespace weft {

/// What the timestep does to one residual branch. Each is [width].
struct Modulation {
  Tensor shift;
  Tensor scale;
  Tensor gate = {};

  /// The `index`th shift, scale and gate among rows that come in that order.
  static Modulation nth(const Tensor& rows, int64_t index) {
    return {rows[3 * index], rows[3 * index + 1], rows[3 * index + 2]};
  }
};

/// A Modulation for each run of tokens.
class Modulations {
 public:
  struct Run {
    Modulation modulation;
    int64_t first;
    int64_t last;
  };

  /// The `index`th of each run. rows: [runs, rows, width]. With just two rows there is no gate.
  Modulations(const Tensor& rows, int64_t index, const TokenRuns& runs);

  const std::vector<Run>& runs() const { return runs_; }
  /// Joins what `layer` makes of each run's rows of x.
  Tensor apply(const Tensor& x,
               const std::function<Tensor(const Tensor&, const Modulation&)>& layer) const;

 private:
  std::vector<Run> runs_;
};

}  // namespace weft
