#pragma once

#include <optional>

#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/conv.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::autoencoders {

class ResidualBlock {
 public:
  ResidualBlock(const Weights& weights, int64_t inputs, int64_t outputs, int64_t groups);
  /// May write its result over `x`.
  Tensor operator()(const Tensor& x) const;

 private:
  GroupNorm norm_1_;
  Conv conv_1_;
  GroupNorm norm_2_;
  Conv conv_2_;
  std::optional<Conv> shortcut_;
};

/// Attention among all pixels, with one head as wide as the picture is deep.
class PixelAttention {
 public:
  PixelAttention(const Weights& weights, int64_t channels, int64_t groups);
  /// Adds its result to `x`.
  void update(const Tensor& x) const;

 private:
  GroupNorm norm_;
  Linear qkv_;
  Attention attention_;
  Linear out_;
};

/// The decoder of diffusers' AutoencoderKL.
class AutoencoderKl : public Autoencoder {
 public:
  AutoencoderKl(const Settings& config, const Weights& weights);
  Tensor decode(const Tensor& latents) const override;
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
  std::vector<ResidualBlock> middle_;
  std::optional<PixelAttention> attention_;
  std::vector<Level> levels_;
  GroupNorm norm_out_;
  Conv out_;
  std::optional<Conv> post_quant_;
};

}  // namespace weft::autoencoders
