#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>

#include "weft/noise.h"

namespace weft {

/// One picture of a request: diffusers draws the noise for all of them at once.
struct Draw {
  int64_t seed = 0;
  int64_t index = 0;
  int64_t count = 1;
};

/// Draws on the host, so that every device gets the same values.
class SeededNoise : public Noise {
 public:
  SeededNoise(Draw draw, Placement model)
      : draw_(draw), model_(model), generator_(at::detail::createCPUGenerator(draw.seed)) {}

  Tensor draw(at::IntArrayRef shape) override { return draw_in(model_.dtype, shape); }
  Tensor draw_float32(at::IntArrayRef shape) override { return draw_in(at::kFloat, shape); }
  Tensor draw_shared(at::IntArrayRef shape) override {
    return at::randn(shape, generator_, model_.dtype).to(at::kFloat).to(model_.device);
  }

  /// Where the generator stands, as text.
  std::string state() const;
  /// Throws an InputError if that is not what the text is.
  void resume(const std::string& state);

 private:
  Tensor draw_in(at::ScalarType dtype, at::IntArrayRef shape);

  Draw draw_;
  Placement model_;
  at::Generator generator_;
};

}  // namespace weft
