#include "causal_encoder.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include "weft/layers/shuffles.h"

namespace weft::autoencoders::causal {

CausalEncoder::CausalEncoder(const Settings& config, const Weights& weights,
                             const std::vector<int64_t>& channels,
                             const std::vector<bool>& halves_time, int64_t inputs,
                             int64_t latent_channels)
    : residual_(config.get("is_residual", false)),
      in_(weights / "encoder.conv_in", inputs, config.dimension("base_dim", 96), 3, 3),
      middle_(weights / "encoder.mid_block", channels.back()),
      norm_out_(weights / "encoder.norm_out", {channels.back(), 1, 1, 1}, Activation::silu),
      out_(weights / "encoder.conv_out", channels.back(), 2 * latent_channels, 3, 3),
      quant_(weights / "quant_conv", 2 * latent_channels, 2 * latent_channels, 1, 1) {
  const Weights layers = weights / "encoder.down_blocks";
  int64_t layer = 0;  // the plain form has one list for all levels
  int64_t depth = config.dimension("base_dim", 96);
  for (int64_t index = 0; index < std::ssize(channels); ++index) {
    const auto next_layer = [&](const std::string& name) {
      return residual_ ? layers / index / name : layers / layer++;
    };
    Level& level = levels_.emplace_back();
    level.outputs = channels[index];
    for (int64_t i = 0; i < config.dimension("num_res_blocks", 2); ++i) {
      level.blocks.emplace_back(next_layer(concat("resnets.", i)),
                                std::exchange(depth, level.outputs), level.outputs);
    }
    if (index < std::ssize(halves_time)) {
      const Weights downsampler = next_layer("downsampler");
      level.in_space.emplace(downsampler / "resample.1", depth,
                             DownsamplingConv::Padding::bottom_and_right);
      if (halves_time[index]) {
        level.in_time.emplace(downsampler / "time_conv", depth, depth, 1, 3);
      }
    }
  }
}

void CausalEncoder::Level::add_to(FrameChain& chain, bool residual) const {
  using Frames = FrameChain::Frames;
  const auto average = [this](const Frames& frames) {
    return frames_to_channels(frames, in_space ? 2 : 1, outputs);
  };
  FrameChain::Skip skip;
  if (residual && in_time) {
    skip = chain.fork(FrameChain::halving([=](const Frames& last) {
      return average({last.size() > 1 ? last[1] : at::zeros_like(last[0]), last.back()});
    }));
  } else if (residual) {
    skip = chain.fork([=](const Tensor& x) { return average({x}); });
  }

  for (const ResidualBlock& block : blocks) {
    block.add_to(chain);
  }
  if (in_space) {
    chain.map(*in_space);
  }
  if (in_time) {
    chain.then(FrameChain::halving([this](const Frames& last) {
      return last.size() > 1 ? in_time->over_frames(last) : last[0];
    }));
  }
  if (skip) {
    chain.join(skip);
  }
}

Tensor CausalEncoder::operator()(const FrameSource& frames) const {
  FrameChain chain(Ends::zeros_before);
  chain.convolve(in_);
  for (const Level& level : levels_) {
    level.add_to(chain, residual_);
  }
  middle_.add_to(chain);
  chain.map(norm_out_);
  chain.convolve(out_);

  FrameChain::Frames moments;
  chain.run(frames, [&](const Tensor& x) { moments.push_back(quant_(x)); });
  return at::cat(moments);
}

}  // namespace weft::autoencoders::causal
