#pragma once

#include "causal_blocks.h"
#include "weft/settings.h"

namespace weft::autoencoders::causal {

/// The decoder of diffusers' AutoencoderKLWan, in both its forms, and of AutoencoderKLQwenImage.
class CausalAutoencoder : public VideoAutoencoder {
 public:
  CausalAutoencoder(const Settings& config, const Weights& weights);

  std::optional<Tiling> tiling() const override;
  void decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const override;

 private:
  int64_t latent_channels_;
  int64_t patch_;
  Tensor latent_mean_;  // on the host: [channels, 1, 1]
  Tensor latent_deviation_;
  std::vector<Level::Shape> shapes_;  // from the coarsest level
  Conv post_quant_;
  Conv in_;
  std::vector<ResidualBlock> middle_;
  FrameAttention attention_;
  std::vector<Level> levels_;
  PixelNorm norm_out_;
  Conv out_;
};

}  // namespace weft::autoencoders::causal
