#include "autoencoder_blocks.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/zeros.h>

#include "weft/layers/shuffles.h"

namespace weft::ltx_video {

constexpr double kPixelNormEps = 1e-8;
constexpr int64_t kUpsampledVoxels = 8;  // two frames of 2 by 2 pixels

TimedNorms::TimedNorms(const Weights& weights, int64_t count, int64_t channels, bool timed)
    : norm_(weights, kPixelNormEps),
      table_(timed ? weights.parameter("scale_shift_table", {2 * count, channels}) : Tensor()) {}

FrameChain::Map TimedNorms::norm(int64_t index, const Tensor& embedded) const {
  Tensor rows;
  if (table_.defined()) {
    rows = (table_ + embedded.view_as(table_)).narrow(0, 2 * index, 2);
  }
  return [this, rows](const Tensor& x) mutable {
    if (!rows.defined()) {
      rows = at::zeros({2, x.size(1)}, x.options());
    }
    return tokens_as_pixels(
        norm_(pixels_as_tokens(x), Modulation{rows[0], rows[1]}, Activation::silu), x);
  };
}

TimeEmbedder::TimeEmbedder(const Weights& weights, int64_t width, bool timed) {
  if (timed) {
    mlp_.emplace(weights / "time_embedder.timestep_embedder", kSinusoids, width);
  }
}

ResidualBlock::ResidualBlock(const Weights& weights, const BlockShape& shape)
    : norms_(weights, 2, shape.inputs, shape.timed),
      conv_1_(weights / "conv1.conv", shape.inputs, shape.outputs, 3, 3),
      conv_2_(weights / "conv2.conv", shape.outputs, shape.outputs, 3, 3) {
  if (shape.inputs != shape.outputs) {
    shortcut_ = Shortcut{{weights / "norm3", shape.inputs, shape.eps},
                         {weights / "conv_shortcut.conv", shape.inputs, shape.outputs, 1, 1}};
  }
  if (shape.noisy) {
    noise_gains_ = {weights.parameter("per_channel_scale1", {shape.outputs, 1, 1}),
                    weights.parameter("per_channel_scale2", {shape.outputs, 1, 1})};
  }
}

void ResidualBlock::add_noise(Coding& coding, size_t index) const {
  if (!noise_gains_.empty()) {
    const Tensor& gain = noise_gains_[index];
    const Tensor noise = coding.noise->draw({coding.height, coding.width}).type_as(gain);
    coding.chain.map([gain, noise](const Tensor& x) { return x.addcmul_(noise, gain); });
  }
}

void ResidualBlock::add_to(Coding& coding, const Tensor& embedded) const {
  FrameChain& chain = coding.chain;
  const auto skip = chain.fork([this](const Tensor& x) {
    return shortcut_ ? shortcut_->conv(tokens_as_pixels(shortcut_->norm(pixels_as_tokens(x)), x))
                     : x;
  });
  chain.map(norms_.norm(0, embedded));
  chain.convolve(conv_1_);
  add_noise(coding, 0);
  chain.map(norms_.norm(1, embedded));
  chain.convolve(conv_2_, skip);
  add_noise(coding, 1);
}

Level::Level(const Weights& weights, const Shape& shape)
    : shape_(shape), time_(weights, 4 * shape.block.outputs, shape.block.timed) {
  BlockShape block = shape.block;
  if (block.inputs != block.outputs) {
    in_.emplace(weights / "conv_in", block);
  }
  block.inputs = block.outputs;
  if (shape.upsamples) {
    upsampler_.emplace(weights / "upsamplers.0.conv.conv", block.outputs * shape.narrowing,
                       block.outputs * kUpsampledVoxels, 3, 3);
  }
  blocks_ = (weights / "resnets").stack<ResidualBlock>(shape.blocks, block);
}

void Level::add_to(Coding& coding) const {
  FrameChain& chain = coding.chain;
  if (in_) {
    in_->add_to(coding, {});
  }
  if (upsampler_) {
    const auto repeat = [copies = kUpsampledVoxels / shape_.narrowing](const Tensor& x) {
      return tokens_as_pixels(pixels_as_tokens(x).repeat({1, copies}), x);
    };
    chain.convolve(*upsampler_, shape_.residual ? chain.fork(repeat) : nullptr);
    chain.then([](const Tensor& x, int64_t index, bool /*is_last*/) {
      return channels_to_frames(x, 2, index == 0);
    });
    coding.height *= 2;
    coding.width *= 2;
  }
  const Tensor embedded = time_(coding.time);
  for (const ResidualBlock& block : blocks_) {
    block.add_to(coding, embedded);
  }
}

}  // namespace weft::ltx_video
