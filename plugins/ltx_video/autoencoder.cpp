#include "autoencoder.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>

#include <algorithm>

#include "weft/config_checks.h"
#include "weft/layers/shuffles.h"
#include "weft/positions.h"

namespace weft::ltx_video {
namespace {

/// A list that the config gives from the finest level, from the coarsest.
template <class T>
std::vector<T> read_by_level(const Settings& config, const std::string& key,
                             const std::vector<T>& fallback, size_t needed) {
  const auto values = read_at_least(config, key, fallback, needed);
  if constexpr (std::is_same_v<T, int64_t>) {
    if (std::ranges::min(values) < 1) {
      throw config.error(key, "expected positive numbers");
    }
  }
  return {values.rbegin(), values.rend()};
}

}  // namespace

std::vector<Level::Shape> read_decoder_levels(const Settings& config) {
  const auto channels =
      read_by_level<int64_t>(config, "decoder_block_out_channels", {128, 256, 512, 512}, 1);
  const size_t count = channels.size();
  const auto blocks =
      read_by_level<int64_t>(config, "decoder_layers_per_block", {4, 3, 3, 3, 4}, count + 1);
  const auto noisy =
      read_by_level(config, "decoder_inject_noise", std::vector(5, false), count + 1);
  const auto upsamples = read_by_level<bool>(config, "decoder_spatio_temporal_scaling",
                                             {true, true, true, false}, count);
  const auto residual = read_by_level(config, "upsample_residual", std::vector(4, false), count);
  const auto narrowing = read_by_level<int64_t>(config, "upsample_factor", {1, 1, 1, 1}, count);
  const bool timed = config.get("timestep_conditioning", false);
  const double eps = config.get("resnet_norm_eps", 1e-6);

  std::vector<Level::Shape> shapes = {
      {{channels[0], channels[0], timed, noisy[0], eps}, blocks[0]}};
  for (size_t i = 0; i < count; ++i) {
    const BlockShape block{shapes.back().block.outputs / narrowing[i], channels[i] / narrowing[i],
                           timed, noisy[i + 1], eps};
    if (block.inputs != block.outputs && (timed || narrowing[i] > 1)) {
      throw config.error("decoder_block_out_channels",
                         "in this decoder only upsampling can change the width");
    }
    shapes.push_back({block, blocks[i + 1], upsamples[i], residual[i], narrowing[i]});
  }
  return shapes;
}

LtxAutoencoder::LtxAutoencoder(const Settings& config, const Weights& weights)
    : latent_channels_(config.dimension("latent_channels", 128)),
      patch_(config.dimension("patch_size", 4)),
      causal_(config.get("decoder_causal", false)),
      latent_scale_(config.get("scaling_factor", 1.0)),
      latent_mean_(weights.parameter("latents_mean", {latent_channels_}).view({-1, 1, 1})),
      latent_deviation_(weights.parameter("latents_std", {latent_channels_}).view({-1, 1, 1})),
      shapes_(read_decoder_levels(config)),
      in_(weights / "decoder.conv_in.conv", latent_channels_, shapes_[0].block.inputs, 3, 3),
      time_(weights / "decoder", 2 * shapes_.back().block.outputs, shapes_[0].block.timed),
      norm_out_(weights / "decoder", 1, shapes_.back().block.outputs, shapes_[0].block.timed),
      out_(weights / "decoder.conv_out.conv", shapes_.back().block.outputs, 3 * patch_ * patch_, 3,
           3) {
  config.integer("patch_size_t", 1, {1, 1});
  if (const char* name = "decoder.timestep_scale_multiplier"; (weights / name).exists()) {
    time_scale_ = weights.parameter(name, {});
  }
  levels_.emplace_back(weights / "decoder.mid_block", shapes_[0]);
  for (int64_t i = 1; i < std::ssize(shapes_); ++i) {
    levels_.emplace_back(weights / "decoder.up_blocks" / (i - 1), shapes_[i]);
  }
  if ((weights / "encoder").wanted()) {
    encoder_.emplace(config, weights / "encoder", 3 * patch_ * patch_, latent_channels_);
  } else {
    (weights / "encoder").leave_unused();
  }
}

Tensor LtxAutoencoder::denormalize(const Tensor& latents) const {
  return latents * latent_deviation_ / latent_scale_ + latent_mean_;
}

Tensor LtxAutoencoder::normalize(const Tensor& latents) const {
  return (latents - latent_mean_) * latent_scale_ / latent_deviation_;
}

Encoding LtxAutoencoder::encode(const FrameSource& frames) const {
  const auto in_patches = [&](const Tensor& frame) { return patches_to_channels(frame, patch_); };
  const Encoding own =
      Encoding::of_moments(encoder_.value()(frames.then(in_patches)), latent_channels_);
  return {normalize(own.mean), own.deviation * latent_scale_ / latent_deviation_};
}

std::optional<Tiling> LtxAutoencoder::tiling() const {
  const auto doublings = std::ranges::count(shapes_, true, &Level::Shape::upsamples);
  const bool noisy =
      std::ranges::any_of(shapes_, [](const auto& level) { return level.block.noisy; });
  return Tiling{.latent = patch_ << doublings, .size = 512, .stride = 448, .noisy = noisy};
}

void LtxAutoencoder::decode(const LatentClip& clip, Noise& noise, const FrameSink& sink) const {
  Tensor latents = denormalize(clip.latents);
  if (clip.noise.defined()) {
    latents = latents.lerp(clip.noise, clip.noise_share);
  }
  const Tensor timestep = at::full({1}, clip.timestep, latents.options());
  Coding coding{.chain = FrameChain(causal_ ? Ends::repeats_before : Ends::repeats_around),
                .time = sinusoids(time_scale_.defined() ? timestep * time_scale_ : timestep * 1000,
                                  kSinusoids),
                .noise = &noise,
                .height = latents.size(2),
                .width = latents.size(3)};

  FrameChain& chain = coding.chain;
  chain.convolve(in_);
  for (const Level& level : levels_) {
    level.add_to(coding);
  }
  chain.map(norm_out_.norm(0, time_(coding.time)));
  chain.convolve(out_);
  chain.map([&](const Tensor& x) { return channels_to_patches(x, patch_); });
  chain.run(latents.split(1), sink);
}

}  // namespace weft::ltx_video
