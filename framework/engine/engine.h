#pragma once

#include "framework/engine/order.h"
#include "framework/parallel/mesh.h"
#include "framework/sampling/denoiser.h"

namespace weft {

struct Seconds {
  double encode = 0;
  double denoise = 0;
  double decode = 0;
};

struct Result {
  Media media;  // only on the leading rank
  Seconds seconds;
};

struct RankUsage {
  int64_t weight_bytes;
  int64_t peak_bytes;
  int64_t sent_bytes;
};

/// One rank's share of a loaded model. Every rank makes the same calls in the same order. All hold
/// the transformer, and the leading rank holds the text encoders and the VAE too.
class Engine : private Components {
 public:
  struct Hardware {
    Device* device;
    const Ops* ops;
    at::Device processor;
    Mesh mesh;
    int threads;       // while all ranks work
    int solo_threads;  // while the leading rank encodes or decodes, and the others wait
  };

  /// Reads the weights. The blueprint, the device and the ops outlive the engine.
  Engine(const Blueprint& blueprint, Hardware hardware, Observer& observer);

  Result generate(const Order& order, Observer& observer) const;
  /// By rank.
  std::vector<RankUsage> usage() const;

 private:
  struct Loaded {
    std::unique_ptr<Component> component;
    at::ScalarType dtype;
  };

  EncodedText encode_text(const std::string& encoder, std::span<const int64_t> ids) const override;
  Tensor decode(const std::string& autoencoder, const Tensor& latents) const override;
  void decode_clip(const std::string& autoencoder, const LatentClip& clip, Noise& noise,
                   const FrameSink& sink) const override;

  template <class Kind>
  const Kind& component(const std::string& name) const;
  /// Runs one phase to its end, and returns the seconds that it took.
  double timed(int threads, const std::function<void()>& phase) const;

  const Blueprint* blueprint_;
  Hardware hardware_;
  std::map<std::string, Loaded> loaded_;
  Denoiser denoiser_{};
  int64_t weight_bytes_ = 0;
};

}  // namespace weft
