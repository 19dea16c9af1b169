#pragma once

#include "autoencoder_blocks.h"
#include "encoder.h"
#include "weft/settings.h"

namespace weft::ltx_video {

/// From the middle block to the finest level.
std::vector<Level::Shape> read_decoder_levels(const Settings& config);

/// diffusers' AutoencoderKLLTXVideo.
class LtxAutoencoder : public VideoAutoencoder {
 public:
  LtxAutoencoder(const Settings& config, const Weights& weights);

  std::optional<Tiling> tiling() const override;
  void decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const override;
  Encoding encode(const FrameSource& frames) const override;

  /// From latents as the transformer knows them to the autoencoder's own, and back. Each is
  /// [frames, channels, height, width].
  Tensor denormalize(const Tensor& latents) const;
  Tensor normalize(const Tensor& latents) const;

 private:
  int64_t latent_channels_;
  int64_t patch_;
  bool causal_;
  double latent_scale_;
  Tensor latent_mean_;
  Tensor latent_deviation_;
  Tensor time_scale_;  // undefined in files that leave it at 1000
  std::vector<Level::Shape> shapes_;
  Conv in_;
  std::vector<Level> levels_;
  TimeEmbedder time_;
  TimedNorms norm_out_;
  Conv out_;
  std::optional<Encoder> encoder_;
};

}  // namespace weft::ltx_video
