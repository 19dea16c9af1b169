#include "upsampler.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/zeros_like.h>

#include "weft/config_checks.h"
#include "weft/layers/shuffles.h"

namespace weft::ltx_video {
namespace {

constexpr int64_t kGroups = 32;
constexpr double kNormEps = 1e-5;

int64_t read_upsampler_channels(const Settings& config) {
  config.integer("dims", 3, {3, 3});
  require_default(config, "spatial_upsample", true);
  require_default(config, "temporal_upsample", false);
  return config.dimension("in_channels", 128);
}

/// The clip has zeros before it and after it. The result is channels-last.
Tensor convolve_clip(const Conv& conv, const Tensor& clip) {
  std::vector<Tensor> frames = clip.split(1);
  frames.push_back(at::zeros_like(frames.back()));
  std::vector<Tensor> results;
  for (auto next = frames.begin() + 1; next != frames.end(); ++next) {
    results.push_back(
        conv.over_frames({next - std::min<int64_t>(2, next - frames.begin()), next + 1}));
  }
  return at::cat(results).contiguous(at::MemoryFormat::ChannelsLast);
}

}  // namespace

LatentUpsampler::Layer::Layer(const Weights& conv, const Weights& norm, int64_t inputs,
                              int64_t outputs)
    : conv_(conv, inputs, outputs, 3, 3), norm_(norm, outputs, kGroups, kNormEps) {}

Tensor LatentUpsampler::Layer::operator()(const Tensor& clip, Activation activation) const {
  const Tensor voxels = convolve_clip(conv_, clip).permute({0, 2, 3, 1});
  const Tensor one_tall_picture = voxels.flatten(0, 1).unsqueeze(0).permute({0, 3, 1, 2});
  return pixels_as_tokens(norm_(one_tall_picture, activation))
      .view(voxels.sizes())
      .permute({0, 3, 1, 2});
}

Tensor LatentUpsampler::Block::operator()(const Tensor& clip) const {
  return at::silu(second_(first_(clip, Activation::silu), Activation::none).add_(clip));
}

LatentUpsampler::LatentUpsampler(const Settings& config, const Weights& weights)
    : channels_(read_upsampler_channels(config)),
      width_(config.dimension("mid_channels", 512)),
      in_(weights / "initial_conv", weights / "initial_norm", channels_, width_),
      before_((weights / "res_blocks")
                  .stack<Block>(read_depth(config, "num_blocks_per_stage", 4), width_)),
      doubling_(weights / "upsampler.0", width_, 4 * width_, 3),
      after_((weights / "post_upsample_res_blocks").stack<Block>(std::ssize(before_), width_)),
      out_(weights / "final_conv", width_, channels_, 3, 3) {}

Tensor LatentUpsampler::operator()(const Tensor& latents) const {
  Tensor x = in_(latents, Activation::silu);
  for (const Block& block : before_) {
    x = block(x);
  }
  std::vector<Tensor> frames = x.split(1);
  for (Tensor& frame : frames) {
    frame = channels_to_frames(doubling_(frame), 1, /*is_first=*/false).front();
  }
  x = at::cat(frames);
  for (const Block& block : after_) {
    x = block(x);
  }
  return convolve_clip(out_, x);
}

}  // namespace weft::ltx_video
