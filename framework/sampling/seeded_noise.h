#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>

#include "weft/scheduler.h"

namespace weft {

/// One picture of a request: diffusers draws the noise for all of them at once.
struct Draw {
  int64_t seed = 0;
  int64_t index = 0;
  int64_t count = 1;
};

/// Draws on the host, and in the model's format as diffusers does, since that changes the values.
class SeededNoise : public Noise {
 public:
  SeededNoise(Draw draw, Placement model)
      : draw_(draw), model_(model), generator_(at::detail::createCPUGenerator(draw.seed)) {}

  Tensor draw(at::IntArrayRef shape) override {
    std::vector<int64_t> batch = shape.vec();
    batch.insert(batch.begin(), draw_.count);
    return at::randn(batch, generator_, model_.dtype)[draw_.index].to(at::kFloat).to(model_.device);
  }

 private:
  Draw draw_;
  Placement model_;
  at::Generator generator_;
};

}  // namespace weft
