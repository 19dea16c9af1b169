#pragma once

#include "weft/component.h"
#include "weft/layers/conv.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::ltx_video {

/// diffusers' LTXLatentUpsamplerModel, which doubles the sides of the VAE's latents.
class LatentUpsampler : public Component {
 public:
  LatentUpsampler(const Settings& config, const Weights& weights);
  /// latents: [frames, channels, height, width].
  Tensor operator()(const Tensor& latents) const;

 private:
  /// A convolution in time and space, and a group norm over the whole clip.
  class Layer {
   public:
    Layer(const Weights& conv, const Weights& norm, int64_t inputs, int64_t outputs);
    Tensor operator()(const Tensor& clip, Activation activation) const;

   private:
    Conv conv_;
    GroupNorm norm_;
  };

  class Block {
   public:
    Block(const Weights& weights, int64_t width)
        : first_(weights / "conv1", weights / "norm1", width, width),
          second_(weights / "conv2", weights / "norm2", width, width) {}
    Tensor operator()(const Tensor& clip) const;

   private:
    Layer first_;
    Layer second_;
  };

  int64_t channels_;
  int64_t width_;
  Layer in_;
  std::vector<Block> before_;
  Conv doubling_;
  std::vector<Block> after_;
  Conv out_;
};

}  // namespace weft::ltx_video
