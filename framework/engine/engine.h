#pragma once

#include "framework/engine/loaded_components.h"
#include "framework/engine/order.h"
#include "framework/engine/prompt_cache.h"
#include "framework/sampling/denoiser.h"

namespace weft {

struct Seconds {
  double encode = 0;
  double denoise = 0;
  double decode = 0;
  double adapt = 0;  // to switch adapters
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

  /// Under offloading, encodes the prompts of as many orders as it can keep, unless it has the
  /// first one's. So the encoders are not loaded again for each.
  void encode_ahead(std::span<const Order> orders, Observer& observer) const;
  /// For a benchmark, whose runs must each encode.
  void forget_prompts() const { state_->prompts = {}; }
  /// Encodes the prompts and takes every step.
  Denoised denoise(const Order& order, Observer& observer) const;
  /// Takes the place of denoise() for the latents that it once gave, with noise drawn in `dtype`.
  Denoised restore(const Order& order, const Tensor& latents, at::ScalarType dtype,
                   const std::string& noise_state) const;
  /// The leading rank hands each frame to `sink` as it is made. The sink's time is not recorded.
  void decode(const Order& order, Denoised& denoised, const PixelSink& sink,
              Observer& observer) const;
  const Mesh& mesh() const { return resources_.site.mesh; }
  /// By rank.
  std::vector<RankUsage> usage() const;

 private:
  struct EncodedAhead {
    std::vector<NamedTensors> conditioning;  // on the host
    double seconds;
  };
  /// What the engine keeps between orders. None of it bears on a result.
  struct State {
    LoadedComponents loaded;
    PromptCache prompts = {};
    std::map<std::shared_ptr<const Task>, EncodedAhead> ahead = {};
  };

  /// Returns the seconds that it took.
  double encode(const Order& order, std::vector<NamedTensors>& conditioning,
                Observer& observer) const;
  /// Runs the phase of a role's components to its end, and returns the seconds that it took.
  double timed(Role role, const std::function<void()>& phase) const;

  const Blueprint* blueprint_;
  Resources resources_;
  std::unique_ptr<State> state_;
};

}  // namespace weft
