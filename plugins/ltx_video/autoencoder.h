#pragma once

#include "autoencoder_blocks.h"
#include "weft/settings.h"

namespace weft::ltx_video {

/// The decoder of diffusers' AutoencoderKLLTXVideo.
class LtxAutoencoder : public VideoAutoencoder {
 public:
  LtxAutoencoder(const Settings& config, const Weights& weights);

  std::optional<Tiling> tiling() const override;
  void decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const override;

 private:
  int64_t latent_channels_;
  int64_t patch_;
  bool causal_;
  double latent_scale_;
  Tensor latent_mean_;
  Tensor latent_deviation_;
  Tensor time_scale_;                 // undefined in files that leave it at 1000
  std::vector<Level::Shape> shapes_;  // from the middle block to the finest level
  Conv in_;
  std::vector<Level> levels_;
  TimeEmbedder time_;
  TimedNorms norm_out_;
  Conv out_;
};

}  // namespace weft::ltx_video
