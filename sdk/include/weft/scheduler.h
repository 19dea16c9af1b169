#pragma once

#include <cstdint>
#include <vector>

#include "weft/noise.h"

namespace weft {

/// How much say a scheduler has in the sigmas.
enum class Spacing : std::uint8_t {
  shifted,  // it shifts them as its config says
  own,      // it spaces as many steps as there are sigmas in its own way
  exact,    // it takes them as they are
};

/// What a pipeline asks of its scheduler.
struct Schedule {
  std::vector<double> sigmas;  // one a step, before any shift
  int64_t tokens = 0;          // for a shift that grows with the picture
  Spacing spacing = Spacing::shifted;
  int64_t skipped = 0;  // the first steps, which are spaced with the others and then left out

  int64_t steps() const { return std::ssize(sigmas) - skipped; }
};

/// Integrates one picture's predictions, and may keep their history.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  virtual std::vector<float> timesteps() const = 0;
  /// The timestep of pure noise.
  virtual float training_steps() const { return 1000; }
  /// Returns the latents after step `index`. All tensors are float32.
  virtual Tensor step(int64_t index, const Tensor& prediction, const Tensor& latents,
                      Noise& noise) = 0;
};

}  // namespace weft
