#include "causal_autoencoder.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "weft/layers/shuffles.h"

namespace weft::autoencoders::causal {
namespace {

Tensor read_statistic(const Settings& config, const std::string& key, int64_t channels) {
  const auto values = config.require<std::vector<double>>(key);
  if (std::ssize(values) != channels) {
    throw config.error(key, concat("expected ", channels, " numbers, found ", values.size()));
  }
  return at::tensor(values).to(at::kFloat).view({-1, 1, 1});
}

std::vector<bool> read_halvings(const Settings& config) {
  return config.get<std::vector<bool>>("temperal_downsample", {false, true, true});
}

std::vector<Level::Shape> read_levels(const Settings& config) {
  const int64_t base = config.dimension("decoder_base_dim", config.dimension("base_dim", 96));
  const int64_t blocks = config.dimension("num_res_blocks", 2) + 1;
  const bool residual = config.get("is_residual", false);
  const std::vector<int64_t> factors = read_factors(config);
  const std::vector<bool> in_time = read_halvings(config);
  if (factors.size() != in_time.size() + 1 || std::ranges::min(factors) < 1) {
    throw config.error("dim_mult", concat("expected ", in_time.size() + 1, " positive numbers"));
  }
  std::vector<Level::Shape> shapes;
  int64_t inputs = base * factors.back();
  for (size_t level = factors.size(); level-- > 0;) {
    const int64_t outputs = base * factors[level];
    const int64_t frames = level == 0 ? 0 : in_time[level - 1] ? 2 : 1;
    shapes.push_back({inputs, outputs, blocks, frames, residual});
    inputs = residual ? outputs : outputs / 2;
  }
  return shapes;
}

}  // namespace

std::vector<int64_t> read_factors(const Settings& config) {
  return config.get<std::vector<int64_t>>("dim_mult", {1, 2, 4, 4});
}

CausalAutoencoder::CausalAutoencoder(const Settings& config, const Weights& weights)
    : latent_channels_(config.dimension("z_dim", 16)),
      patch_(config.dimension("patch_size", 1)),
      latent_mean_(read_statistic(config, "latents_mean", latent_channels_)),
      latent_deviation_(read_statistic(config, "latents_std", latent_channels_)),
      shapes_(read_levels(config)),
      post_quant_(weights / "post_quant_conv", latent_channels_, latent_channels_, 1, 1),
      in_(weights / "decoder.conv_in", latent_channels_, shapes_[0].inputs, 3, 3),
      middle_(weights / "decoder.mid_block", shapes_[0].inputs),
      norm_out_(weights / "decoder.norm_out", {shapes_.back().outputs, 1, 1, 1}, Activation::silu),
      out_(weights / "decoder.conv_out", shapes_.back().outputs, 3 * patch_ * patch_, 3, 3) {
  for (const Level::Shape& shape : shapes_) {
    levels_.emplace_back(weights / "decoder.up_blocks" / std::ssize(levels_), shape);
  }
  if (!(weights / "encoder").wanted()) {
    (weights / "encoder").leave_unused();
    (weights / "quant_conv").leave_unused();
    return;
  }
  std::vector<int64_t> channels = read_factors(config);
  for (int64_t& count : channels) {
    count *= config.dimension("base_dim", 96);
  }
  encoder_.emplace(config, weights, channels, read_halvings(config), 3 * patch_ * patch_,
                   latent_channels_);
}

Encoding CausalAutoencoder::encode(const FrameSource& frames) const {
  TORCH_CHECK(encoder_, "expected an encoder");
  const auto in_patches = [&](const Tensor& frame) { return patches_to_channels(frame, patch_); };
  const Encoding own = Encoding::of_moments((*encoder_)(frames.then(in_patches)), latent_channels_);
  const Tensor deviation = latent_deviation_.to(own.mean.device());
  return {(own.mean - latent_mean_.to(own.mean.device())) / deviation, own.deviation / deviation};
}

std::optional<Tiling> CausalAutoencoder::tiling() const {
  return Tiling{.latent = patch_ << (levels_.size() - 1),
                .size = 256,
                .stride = 192,
                .blend_step = patch_,
                .encoding_scale = patch_};
}

void CausalAutoencoder::decode(const LatentClip& clip, Noise& /*noise*/,
                               const FrameSink& sink) const {
  const at::Device device = clip.latents.device();
  FrameChain chain(Ends::zeros_before);
  chain.map([&, deviation = latent_deviation_.to(device), mean = latent_mean_.to(device)](
                const Tensor& x) { return post_quant_(x * deviation + mean); });
  chain.convolve(in_);
  middle_.add_to(chain);
  for (const Level& level : levels_) {
    level.add_to(chain);
  }
  chain.map(norm_out_);
  chain.convolve(out_);
  chain.map([&](const Tensor& x) { return channels_to_patches(x, patch_); });
  chain.run(clip.latents.split(1), sink);
}

}  // namespace weft::autoencoders::causal
