#pragma once

#include "causal_encoder.h"

namespace weft::autoencoders::causal {

/// Each level's width over the base width, from the finest level.
std::vector<int64_t> read_factors(const Settings& config);

/// diffusers' AutoencoderKLWan and AutoencoderKLQwenImage.
class CausalAutoencoder : public VideoAutoencoder {
 public:
  CausalAutoencoder(const Settings& config, const Weights& weights);

  std::optional<Tiling> tiling() const override;
  Encoding encode(const FrameSource& frames) const override;
  void decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const override;

 private:
  int64_t latent_channels_;
  int64_t patch_;
  Tensor latent_mean_;  // on the host: [channels, 1, 1]
  Tensor latent_deviation_;
  std::vector<Level::Shape> shapes_;  // from the coarsest level
  Conv post_quant_;
  Conv in_;
  MiddleBlock middle_;
  std::vector<Level> levels_;
  PixelNorm norm_out_;
  Conv out_;
  std::optional<CausalEncoder> encoder_;
};

}  // namespace weft::autoencoders::causal
