#pragma once

#include <vector>

#include "weft/tensor.h"

namespace weft {

/// A request's random numbers: those that diffusers draws from a CPU generator with the same seed.
class Noise {
 public:
  virtual ~Noise() = default;
  /// The next normal values, as float32 on the run's device. `shape` has no batch axis.
  virtual Tensor draw(at::IntArrayRef shape) = 0;
};

/// What a pipeline asks of its scheduler.
struct Schedule {
  std::vector<double> sigmas;  // one a step, before any shift
  int64_t tokens = 0;          // for a shift that grows with the picture
};

/// Integrates one picture's predictions, and may keep their history.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual std::vector<float> timesteps() const = 0;
  /// Returns the latents after step `index`. All tensors are float32.
  virtual Tensor step(int64_t index, const Tensor& prediction, const Tensor& latents,
                      Noise& noise) = 0;
};

}  // namespace weft
