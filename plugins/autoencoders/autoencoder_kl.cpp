#include "autoencoder_kl.h"

#include <ATen/TensorOperators.h>

#include <algorithm>

namespace weft::autoencoders {
namespace {

std::vector<int64_t> read_level_widths(const Settings& config) {
  config.choice("act_fn", {"silu", "swish"});
  auto channels = config.require<std::vector<int64_t>>("block_out_channels");
  if (channels.empty() || std::ranges::min(channels) < 1) {
    throw config.error("block_out_channels", "expected a positive number for each level");
  }
  return channels;
}

/// Tiles of the training size that overlap by a quarter.
Tiling read_tiling(const Settings& config, size_t levels) {
  int64_t size = 0;
  try {
    size = config.dimension("sample_size", 32);
  } catch (const InputError&) {  // some configs give a height and a width
    const auto sides = config.require<std::vector<int64_t>>("sample_size");
    size = sides.empty() ? 0 : sides.front();
  }
  const int64_t latent = int64_t{1} << std::min<size_t>(levels - 1, 16);
  const int64_t latents = std::max<int64_t>(size / latent, 2);
  return {.latent = latent, .size = latents * latent, .stride = latents * 3 / 4 * latent};
}

}  // namespace

AutoencoderKl::AutoencoderKl(const Settings& config, const Weights& weights)
    : latent_scale_(config.get("scaling_factor", 0.18215)),
      latent_shift_(config.get("shift_factor", 0.0)),
      latent_channels_(config.dimension("latent_channels", 4)),
      groups_(config.dimension("norm_num_groups", 32)),
      channels_(read_level_widths(config)),
      tiling_(read_tiling(config, channels_.size())),
      in_(weights / "decoder.conv_in", latent_channels_, channels_.back(), 3),
      middle_(config, weights / "decoder.mid_block", channels_.back(), groups_),
      norm_out_(weights / "decoder.conv_norm_out", channels_.front(), groups_, kNormEps),
      out_(weights / "decoder.conv_out", channels_.front(),
           config.integer("out_channels", 3, {3, 3}), 3) {
  if (config.get("use_post_quant_conv", true)) {
    post_quant_.emplace(weights / "post_quant_conv", latent_channels_, latent_channels_, 1);
  }
  const int64_t blocks = config.dimension("layers_per_block", 1) + 1;
  int64_t depth = channels_.back();
  while (levels_.size() < channels_.size()) {
    const int64_t next = channels_[channels_.size() - 1 - levels_.size()];
    const Weights scope = weights / "decoder.up_blocks" / std::ssize(levels_);
    Level& level = levels_.emplace_back();
    for (int64_t i = 0; i < blocks; ++i) {
      level.blocks.emplace_back(scope / "resnets" / i, std::exchange(depth, next), next, groups_);
    }
    if (levels_.size() < channels_.size()) {
      level.upsample.emplace(scope / "upsamplers.0.conv", depth, depth);
    }
  }
  if ((weights / "encoder").wanted()) {
    encoder_.emplace(config, weights, channels_, latent_channels_, groups_);
  } else {
    (weights / "encoder").leave_unused();
    (weights / "quant_conv").leave_unused();
  }
}

Encoding AutoencoderKl::encode(const FrameSource& frames) const {
  TORCH_CHECK(encoder_ && frames.count == 1, "expected an encoder, and one frame");
  const Encoding own = Encoding::of_moments((*encoder_)(frames.frame(0)), latent_channels_);
  return {(own.mean - latent_shift_) * latent_scale_, own.deviation * latent_scale_};
}

Tensor AutoencoderKl::decode(const Tensor& latents) const {
  Tensor x = latents / latent_scale_ + latent_shift_;
  x = middle_(in_(post_quant_ ? (*post_quant_)(x) : x));
  for (const Level& level : levels_) {
    for (const ResidualBlock& block : level.blocks) {
      x = block(x);
    }
    if (level.upsample) {
      x = (*level.upsample)(x);
    }
  }
  return out_(norm_out_(x, Activation::silu));
}

}  // namespace weft::autoencoders
