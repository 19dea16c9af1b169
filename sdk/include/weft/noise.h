#pragma once

#include "weft/tensor.h"

namespace weft {

/// A request's random numbers: those that diffusers draws from a CPU generator with the same seed.
/// Results are float32 on the run's device. `shape` has no batch axis.
class Noise {
 public:
  virtual ~Noise() = default;
  /// The next normal values, drawn in the model's format.
  virtual Tensor draw(at::IntArrayRef shape) = 0;
  /// The same, drawn in float32, which gives other values.
  virtual Tensor draw_float32(at::IntArrayRef shape) = 0;
  /// Like draw(), for values that all the results of a request have in common.
  virtual Tensor draw_shared(at::IntArrayRef shape) { return draw(shape); }
};

}  // namespace weft
