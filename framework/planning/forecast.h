#pragma once

#include "framework/engine/layout.h"
#include "framework/engine/order.h"
#include "framework/planning/dry_backend.h"

namespace weft {

/// What a job will cost one rank. It is a prediction, but for the bytes of weights and traffic.
struct Forecast {
  Cost total() const { return encode + denoise + decode; }

  Cost encode;
  Cost denoise;
  Cost decode;
  int64_t weight_bytes = 0;
  int64_t peak_bytes = 0;
};

/// Runs a job's own model code on tensors without values, as one rank of a layout. So it knows any
/// plugin's operations, buffers and collectives, and reads no weights.
class DryRun {
 public:
  /// Of orders that differ only in their seeds, one is run. In a job of many, the same goes
  /// for prompts. The arguments outlive it.
  DryRun(const Blueprint& blueprint, const std::vector<Order>& orders, const Hardware& hardware,
         int64_t pieces);

  /// The weights and phases of some roles. The text encoders must have been asked for once before
  /// the transformer, and a layout's rank 0 before its others.
  Forecast of(const Layout& layout, int64_t rank, const std::set<Role>& roles);
  /// The most branches that a request has.
  size_t branches() const;
  /// The transformer's inputs for the first order's first branch.
  NamedTensors inputs() const;

 private:
  struct Kind {
    const Order* order;
    int64_t count;
    std::vector<NamedTensors> conditioning = {};  // from the last run of the text encoders
  };

  const Blueprint* blueprint_;
  const Hardware* hardware_;
  int64_t pieces_;
  std::vector<Kind> kinds_;
  Broadcasts broadcasts_;
};

}  // namespace weft
