#pragma once

#include "framework/server/ledger.h"

namespace weft {

/// Counts what the server does, for Prometheus. Any thread may use it.
class Metrics {
 public:
  void count_end(const Standing& standing);
  void count_refusal(int status);
  std::string text(const Health& health, const Tally& tally) const;

 private:
  struct Histogram {
    static constexpr std::array kBounds = {0.01, 0.03, 0.1,   0.3,   1.0,    3.0,
                                           10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0};
    void add(double seconds);
    std::string text(const std::string& name, const std::string& help) const;

    std::array<int64_t, kBounds.size()> within = {};
    int64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<Phase, int64_t> ends_ = {
      {Phase::completed, 0}, {Phase::failed, 0}, {Phase::cancelled, 0}};
  std::map<int, int64_t> refusals_;
  Histogram waits_;
  Histogram durations_;
};

}  // namespace weft
