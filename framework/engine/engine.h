#pragma once

#include "framework/engine/loaded_components.h"
#include "framework/engine/order.h"
#include "framework/sampling/denoiser.h"

namespace weft {

struct Seconds {
  double encode = 0;
  double denoise = 0;
  double decode = 0;
};

/// An order that only remains to be decoded.
struct Denoised {
  Tensor latents;     // on the device, with no batch axis
  SeededNoise noise;  // as the last step left it
  Seconds seconds;
  SkippedSteps skipped = {};
};

/// Takes one frame: [height, width, 3] in 0..1, in float32 on the host.
using PixelSink = std::function<void(const Tensor& pixels)>;

struct RankUsage {
  int64_t weight_bytes;
  int64_t peak_bytes;
  int64_t sent_bytes;
};

/// One rank's share of a loaded model. Every rank makes the same calls in the same order.
class Engine {
 public:
  struct Resources {
    Device* device;
    Site site;
    int threads;       // while all ranks work
    int solo_threads;  // while the leading rank encodes or decodes alone
  };

  /// Reads the weights. The blueprint, the device and the ops outlive the engine.
  Engine(const Blueprint& blueprint, const Layout& layout, const Resources& resources,
         Observer& observer);

  /// Encodes the prompts and takes every step.
  Denoised denoise(const Order& order, Observer& observer) const;
  /// Takes the place of denoise() for the latents that it once gave, with noise drawn in `dtype`.
  Denoised restore(const Order& order, const Tensor& latents, at::ScalarType dtype,
                   const std::string& noise_state) const;
  /// The leading rank hands each frame to `sink` as it is made, and records the time spent outside
  /// `sink`.
  void decode(const Order& order, Denoised& denoised, const PixelSink& sink,
              Observer& observer) const;
  const Mesh& mesh() const { return resources_.site.mesh; }
  /// By rank.
  std::vector<RankUsage> usage() const;

 private:
  /// Runs the phase of a role's components to its end, and returns the seconds that it took.
  double timed(Role role, const std::function<void()>& phase) const;

  const Blueprint* blueprint_;
  Resources resources_;
  LoadedComponents loaded_;
};

}  // namespace weft
