#include "encoder.h"

#include <ATen/ops/cat.h>

#include "weft/config_checks.h"
#include "weft/layers/shuffles.h"

namespace weft::ltx_video {
namespace {

using Frames = FrameChain::Frames;

template <class T>
std::vector<T> read_at_least(const Settings& config, const std::string& key,
                             std::vector<T> fallback, size_t count) {
  auto values = config.get(key, std::move(fallback));
  if (values.size() < count) {
    throw config.error(key, concat("expected ", count, " items, found ", values.size()));
  }
  return values;
}

}  // namespace

Encoder::Encoder(const Settings& config, const Weights& weights, int64_t inputs,
                 int64_t latent_channels)
    : channels_(read_at_least<int64_t>(config, "block_out_channels", {128, 256, 512, 512}, 1)),
      in_(weights / "conv_in.conv", inputs, channels_.front(), 3, 3),
      norm_out_(weights, 1, channels_.back(), /*timed=*/false),
      out_(weights / "conv_out.conv", channels_.back(), latent_channels + 1, 3, 3) {
  require_default(config, "encoder_causal", true);
  // From 0.9.5 on, downsampling changes the width, and the middle block has a level of its own.
  const bool folds = read_at_least<std::string>(config, "down_block_types", {""}, 1).back() ==
                     "LTXVideo095DownBlock3D";
  const size_t count = channels_.size() - (folds ? 1 : 0);
  const auto blocks =
      read_at_least<int64_t>(config, "layers_per_block", {4, 3, 3, 3, 4}, count + 1);
  const auto halves =
      read_at_least<bool>(config, "spatio_temporal_scaling", {true, true, true, false}, count);
  const auto kinds = folds ? read_at_least(config, "downsample_type",
                                           std::vector<std::string>(count, "conv"), count)
                           : std::vector<std::string>(count, "conv");
  const double eps = config.get("resnet_norm_eps", 1e-6);
  const auto shape = [&](int64_t from, int64_t to) {
    return BlockShape{from, to, false, false, eps};
  };

  for (size_t i = 0; i < count; ++i) {
    const Weights scope = weights / "down_blocks" / std::ssize(stages_);
    const int64_t width = channels_[i];
    const int64_t next = channels_[std::min(i + 1, channels_.size() - 1)];
    stages_.push_back({(scope / "resnets").stack<ResidualBlock>(blocks[i], shape(width, width))});
    Stage& stage = stages_.back();
    if (halves[i] && kinds[i] == "conv") {
      stage.strided.emplace(scope / "downsamplers.0.conv", width, DownsamplingConv::Padding::all,
                            3);
    } else if (halves[i]) {
      const int64_t side = kinds[i] == "temporal" ? 1 : 2;
      const int64_t frames = kinds[i] == "spatial" ? 1 : 2;
      stage.folding =
          Folding{{scope / "downsamplers.0.conv.conv", width, next / (frames * side * side), 3, 3},
                  side,
                  frames == 2,
                  next};
    }
    if (!folds && next != width) {
      stage.widening.emplace(scope / "conv_out", shape(width, next));
    }
  }
  stages_.push_back(
      {(weights / "mid_block.resnets")
           .stack<ResidualBlock>(blocks.back(), shape(channels_.back(), channels_.back()))});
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
