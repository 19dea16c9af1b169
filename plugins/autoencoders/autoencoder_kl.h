#pragma once

#include "kl_encoder.h"
#include "weft/component.h"

namespace weft::autoencoders {

/// diffusers' AutoencoderKL.
class AutoencoderKl : public Autoencoder {
 public:
  AutoencoderKl(const Settings& config, const Weights& weights);
  Tensor decode(const Tensor& latents) const override;
  Encoding encode(const FrameSource& frames) const override;
  std::optional<Tiling> tiling() const override { return tiling_; }

 private:
  struct Level {
    std::vector<ResidualBlock> blocks;
    std::optional<UpsamplingConv> upsample;
  };

  double latent_scale_;
  double latent_shift_;
  int64_t latent_channels_;
  int64_t groups_;
  std::vector<int64_t> channels_;  // by level, from the finest
  Tiling tiling_;
  Conv in_;
  MiddleBlock middle_;
  std::vector<Level> levels_;
  GroupNorm norm_out_;
  Conv out_;
  std::optional<Conv> post_quant_;
  std::optional<KlEncoder> encoder_;
};

}  // namespace weft::autoencoders
