#pragma once

#include "framework/engine/layout.h"
#include "framework/engine/order.h"
#include "framework/planning/dry_backend.h"
#include "framework/sampling/denoiser.h"
#include "framework/sampling/observer.h"

namespace weft {

/// What a job will cost one rank. It is a prediction, but for the bytes of weights and traffic.
struct Forecast {
  Cost total() const { return encode + denoise + decode; }

  Cost encode;
  Cost denoise;
  Cost decode;
  int64_t weight_bytes = 0;
  int64_t peak_bytes = 0;
  std::set<int64_t> cross_keys = {};  // the numbers of keys that cross-attention saw
};

/// The model's code threw in a dry run.
class DryRunFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs a job's own model code on tensors without values, as one rank of a layout. So it knows any
/// plugin's operations, buffers and collectives, and reads no weights.
class DryRun {
 public:
  /// Of orders that differ only in their seeds, one is run. In a job of many, the same goes
  /// for prompts and input files. The arguments outlive it.
  DryRun(const Blueprint& blueprint, const std::vector<Order>& orders, const Hardware& hardware,
         int64_t pieces, Observer& observer);

  /// The weights and phases of some roles. ControlNets go with the transformer. The text encoders
  /// must have been asked for once before the transformer, and a layout's rank 0 before its others.
  Forecast of(const Layout& layout, int64_t rank, const std::set<Role>& roles);
  /// The most branches that a request has.
  size_t branches() const;

 private:
  struct Kind {
    const Order* order;
    int64_t count;
    std::optional<Encoded> encoded = {};  // from the last run of the text encoders
  };

  Forecast run(const Layout& layout, int64_t rank, const std::set<Role>& roles);

  const Blueprint* blueprint_;
  const Hardware* hardware_;
  int64_t pieces_;
  Observer* observer_;  // is only polled
  std::vector<Kind> kinds_;
  bool merges_prompts_ = false;
  Broadcasts broadcasts_;
};

}  // namespace weft
