#pragma once

#include "framework/calibration/similarity.h"
#include "framework/engine/engine.h"

namespace weft {

/// How cached results compare with uncached ones.
struct Measurement {
  Similarity mean;
  double lowest_ssim;
  double denoising_gain;
  double whole_gain;  // with encoding and decoding
};

/// Some samples' uncached results, to try caches against. Every rank makes the same calls, and gets
/// the same SSIM. The engine and the observer outlive it.
class Trials {
 public:
  using Cache = std::shared_ptr<const CacheMethod>;

  /// Runs each sample in full.
  Trials(const Engine& engine, const std::vector<Order>& samples, Observer& observer);

  /// It stops at the first sample that is below `floor`.
  double lowest_ssim(const Cache& cache, double floor);
  Measurement measure(const Cache& cache) const;

 private:
  struct Result {
    Order order;
    std::vector<Tensor> frames;  // on the leading rank
    Seconds seconds;
  };

  Result run(Order order, const Cache& cache) const;
  Similarity compare(const Result& cached, const Result& exact) const;

  const Engine* engine_;
  Observer* observer_;
  std::vector<Result> exact_;
};

}  // namespace weft
