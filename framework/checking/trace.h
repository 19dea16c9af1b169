#pragma once

#include <map>

#include "framework/engine/engine.h"

namespace weft {

/// Where a result first differs by more than the tolerance.
struct Parting {
  std::string place;
  int64_t order;  // of that place, in a run on one rank
  double difference;
};

struct Differences {
  double blocks = 0;  // the largest
  double latents = 0;
  double pixels = 0;
  std::optional<Parting> parting;
};

/// What one rank saw of an order: each block's tokens the first time that it ran, the final latents
/// and the pixels. Each row is cut to a few random sums, which nearly keep the rows' distances.
class Trace {
 public:
  /// All the engine's ranks make one together.
  Trace(const Engine& engine, const Order& order, Observer& observer);

  /// Relative to a trace of one rank, which has every token.
  Differences differences_from(const Trace& whole, double tolerance) const;
  /// Equal, within rounding, on ranks that compute alike.
  std::vector<double> digest() const;

 private:
  class Recorder;
  using Place = std::tuple<std::string, int64_t, int64_t>;  // component, branch, block
  struct Block {
    int64_t order;
    int64_t first_token;
    Tensor sums;
  };

  std::map<Place, Block> blocks_;
  Tensor latents_;
  Tensor pixels_;  // on the leading rank
};

/// The distance, over the length of `expected`. It is infinite if either has a NaN.
double relative_difference(const Tensor& actual, const Tensor& expected);

}  // namespace weft
