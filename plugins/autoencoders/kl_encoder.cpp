#include "kl_encoder.h"

namespace weft::autoencoders {

KlEncoder::KlEncoder(const Settings& config, const Weights& weights,
                     const std::vector<int64_t>& channels, int64_t latent_channels, int64_t groups)
    : in_(weights / "encoder.conv_in", 3, channels.front(), 3),
      middle_(config, weights / "encoder.mid_block", channels.back(), groups),
      norm_out_(weights / "encoder.conv_norm_out", channels.back(), groups, kNormEps),
      out_(weights / "encoder.conv_out", channels.back(), 2 * latent_channels, 3) {
  int64_t depth = channels.front();
  for (const int64_t next : channels) {
    const Weights scope = weights / "encoder.down_blocks" / std::ssize(levels_);
    Level& level = levels_.emplace_back();
    for (int64_t i = 0; i < config.dimension("layers_per_block", 1); ++i) {
      level.blocks.emplace_back(scope / "resnets" / i, std::exchange(depth, next), next, groups);
    }
    if (levels_.size() < channels.size()) {
      level.downsample.emplace(scope / "downsamplers.0.conv", depth,
                               DownsamplingConv::Padding::bottom_and_right);
    }
  }
  if (config.get("use_quant_conv", true)) {
    quant_.emplace(weights / "quant_conv", 2 * latent_channels, 2 * latent_channels, 1);
  }
}

Tensor KlEncoder::operator()(const Tensor& picture) const {
  Tensor x = in_(picture);
  for (const Level& level : levels_) {
    for (const ResidualBlock& block : level.blocks) {
      x = block(x);
    }
    if (level.downsample) {
      x = (*level.downsample)(x);
    }
  }
  x = out_(norm_out_(middle_(x), Activation::silu));
  return quant_ ? (*quant_)(x) : x;
}

}  // namespace weft::autoencoders
