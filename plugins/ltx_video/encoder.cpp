#include "encoder.h"

#include <ATen/ops/cat.h>

#include "weft/config_checks.h"
#include "weft/layers/shuffles.h"

namespace weft::ltx_video {
namespace {

using Frames = FrameChain::Frames;

constexpr std::array kDownsamplings = {"conv", "spatial", "temporal", "spatiotemporal"};

std::vector<int64_t> read_channels(const Settings& config) {
  return read_at_least<int64_t>(config, "block_out_channels", {128, 256, 512, 512}, 1);
}

/// The last is the middle block's.
std::vector<int64_t> read_blocks(const Settings& config, size_t levels) {
  return read_at_least<int64_t>(config, "layers_per_block", {4, 3, 3, 3, 4}, levels + 1);
}

}  // namespace

std::vector<Encoder::Shape> Encoder::read_levels(const Settings& config) {
  // From 0.9.5 on, downsampling changes the width, and the middle block has a level of its own.
  const bool folds = read_at_least<std::string>(config, "down_block_types", {""}, 1).back() ==
                     "LTXVideo095DownBlock3D";
  const auto channels = read_channels(config);
  const size_t count = channels.size() - (folds ? 1 : 0);
  const auto blocks = read_blocks(config, count);
  const auto halves =
      read_at_least<bool>(config, "spatio_temporal_scaling", {true, true, true, false}, count);
  const auto kinds = folds ? read_at_least(config, "downsample_type",
                                           std::vector<std::string>(count, "conv"), count)
                           : std::vector<std::string>(count, "conv");
  for (const std::string& kind : kinds) {
    if (!std::ranges::contains(kDownsamplings, kind)) {
      throw config.error("downsample_type",
                         concat("expected ", comma_list(kDownsamplings), "; found ", kind));
    }
  }
  std::vector<Shape> levels;
  for (size_t i = 0; i < count; ++i) {
    const int64_t next = channels[std::min(i + 1, channels.size() - 1)];
    levels.push_back({channels[i], next, blocks[i],
                      halves[i] ? std::optional(kinds[i]) : std::nullopt,
                      !folds && next != channels[i]});
  }
  return levels;
}

Encoder::Encoder(const Settings& config, const Weights& weights, int64_t inputs,
                 int64_t latent_channels)
    : channels_(read_channels(config)),
      in_(weights / "conv_in.conv", inputs, channels_.front(), 3, 3),
      norm_out_(weights, 1, channels_.back(), /*timed=*/false),
      out_(weights / "conv_out.conv", channels_.back(), latent_channels + 1, 3, 3) {
  require_default(config, "encoder_causal", true);
  const double eps = config.get("resnet_norm_eps", 1e-6);
  const auto shape = [&](int64_t from, int64_t to) {
    return BlockShape{from, to, false, false, eps};
  };

  for (const auto& [width, next, blocks, downsampling, widens] : read_levels(config)) {
    const Weights scope = weights / "down_blocks" / std::ssize(stages_);
    stages_.push_back({(scope / "resnets").stack<ResidualBlock>(blocks, shape(width, width))});
    Stage& stage = stages_.back();
    if (downsampling == "conv") {
      stage.strided.emplace(scope / "downsamplers.0.conv", width, DownsamplingConv::Padding::all,
                            3);
    } else if (downsampling) {
      const int64_t side = downsampling == "temporal" ? 1 : 2;
      const int64_t frames = downsampling == "spatial" ? 1 : 2;
      stage.folding =
          Folding{{scope / "downsamplers.0.conv.conv", width, next / (frames * side * side), 3, 3},
                  side,
                  frames == 2,
                  next};
    }
    if (widens) {
      stage.widening.emplace(scope / "conv_out", shape(width, next));
    }
  }
  const int64_t middle_blocks = read_blocks(config, stages_.size()).back();
  stages_.push_back(
      {(weights / "mid_block.resnets")
           .stack<ResidualBlock>(middle_blocks, shape(channels_.back(), channels_.back()))});
}

void Encoder::Folding::add_to(FrameChain& chain) const {
  const auto fold = [this]() -> FrameChain::Stage {
    if (halves_time) {  // the first frame pairs with itself
      return FrameChain::halving([this](const Frames& last) {
        return frames_to_channels({last[last.size() / 2], last.back()}, side, outputs);
      });
    }
    return [this](const Tensor& x, int64_t /*index*/, bool /*is_last*/) {
      return Frames{frames_to_channels({x}, side, outputs)};
    };
  };
  const auto skip = chain.fork(fold());
  chain.convolve(conv);
  chain.then(fold());
  chain.join(skip);
}

void Encoder::Stage::add_to(Coding& coding) const {
  for (const ResidualBlock& block : blocks) {
    block.add_to(coding, {});
  }
  if (strided) {
    coding.chain.then(FrameChain::halving([this](Frames last) {
      last.resize(3, last.front());
      return strided->over_frames(std::move(last));
    }));
  }
  if (folding) {
    folding->add_to(coding.chain);
  }
  if (widening) {
    widening->add_to(coding, {});
  }
}

Tensor Encoder::operator()(const FrameSource& frames) const {
  Coding coding{FrameChain(Ends::repeats_before)};
  coding.chain.convolve(in_);
  for (const Stage& stage : stages_) {
    stage.add_to(coding);
  }
  coding.chain.map(norm_out_.norm(0, {}));
  coding.chain.convolve(out_);

  Frames moments;
  coding.chain.run(frames, [&](const Tensor& x) { moments.push_back(x); });
  return at::cat(moments);
}

}  // namespace weft::ltx_video
