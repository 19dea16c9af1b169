#include "autoencoder_kl.h"

#include <ATen/TensorOperators.h>

#include <algorithm>

namespace weft::autoencoders {
namespace {

constexpr double kNormEps = 1e-6;

std::vector<int64_t> read_levels(const Settings& config) {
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

ResidualBlock::ResidualBlock(const Weights& weights, int64_t inputs, int64_t outputs,
                             int64_t groups)
    : norm_1_(weights / "norm1", inputs, groups, kNormEps),
      conv_1_(weights / "conv1", inputs, outputs, 3),
      norm_2_(weights / "norm2", outputs, groups, kNormEps),
      conv_2_(weights / "conv2", outputs, outputs, 3) {
  if (inputs != outputs) {
    shortcut_.emplace(weights / "conv_shortcut", inputs, outputs, 1);
  }
}

Tensor ResidualBlock::operator()(const Tensor& x) const {
  // A statement a layer, so that each of these large pictures is freed before the next is made.
  Tensor hidden = conv_1_(norm_1_(x, Activation::silu));
  hidden = norm_2_(hidden, Activation::silu);
  return conv_2_(hidden, shortcut_ ? (*shortcut_)(x) : x);
}

PixelAttention::PixelAttention(const Weights& weights, int64_t channels, int64_t groups)
    : norm_(weights / "group_norm", channels, groups, kNormEps),
      qkv_(Linear::fused(weights, {"to_q", "to_k", "to_v"}, channels, channels)),
      attention_(weights, {.head_size = channels}),
      out_(weights / "to_out.0", channels, channels) {}

void PixelAttention::update(const Tensor& x) const {
  out_.add_to(pixels_as_tokens(x), {attention_(qkv_(pixels_as_tokens(norm_(x))))});
}

AutoencoderKl::AutoencoderKl(const Settings& config, const Weights& weights)
    : latent_scale_(config.get("scaling_factor", 0.18215)),
      latent_shift_(config.get("shift_factor", 0.0)),
      latent_channels_(config.dimension("latent_channels", 4)),
      groups_(config.dimension("norm_num_groups", 32)),
      channels_(read_levels(config)),
      tiling_(read_tiling(config, channels_.size())),
      in_(weights / "decoder.conv_in", latent_channels_, channels_.back(), 3),
      middle_((weights / "decoder.mid_block.resnets")
                  .stack<ResidualBlock>(2, channels_.back(), channels_.back(), groups_)),
      norm_out_(weights / "decoder.conv_norm_out", channels_.front(), groups_, kNormEps),
      out_(weights / "decoder.conv_out", channels_.front(),
           config.integer("out_channels", 3, {3, 3}), 3) {
  if (config.get("use_post_quant_conv", true)) {
    post_quant_.emplace(weights / "post_quant_conv", latent_channels_, latent_channels_, 1);
  }
  if (config.get("mid_block_add_attention", true)) {
    attention_.emplace(weights / "decoder.mid_block.attentions.0", channels_.back(), groups_);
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
  (weights / "encoder").leave_unused();
  (weights / "quant_conv").leave_unused();
}

Tensor AutoencoderKl::decode(const Tensor& latents) const {
  Tensor x = latents / latent_scale_ + latent_shift_;
  x = middle_[0](in_(post_quant_ ? (*post_quant_)(x) : x));
  if (attention_) {
    attention_->update(x);
  }
  x = middle_[1](x);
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
