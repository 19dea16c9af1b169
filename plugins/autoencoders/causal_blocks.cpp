#include "causal_blocks.h"

#include "weft/layers/shuffles.h"

namespace weft::autoencoders::causal {

PixelNorm::PixelNorm(const Weights& weights, at::IntArrayRef shape, Activation activation)
    : ops_(&weights.loader().ops()),
      gain_(weights.parameter("gamma", shape).flatten()),
      activation_(activation) {}

Tensor PixelNorm::operator()(const Tensor& picture) const {
  constexpr double kEps = 1e-26;  // it only keeps zeros from dividing by zero
  return tokens_as_pixels(ops_->rms_affine(pixels_as_tokens(picture), gain_, {}, kEps, activation_),
                          picture);
}

ResidualBlock::ResidualBlock(const Weights& weights, int64_t inputs, int64_t outputs)
    : norm_1_(weights / "norm1", {inputs, 1, 1, 1}, Activation::silu),
      conv_1_(weights / "conv1", inputs, outputs, 3, 3),
      norm_2_(weights / "norm2", {outputs, 1, 1, 1}, Activation::silu),
      conv_2_(weights / "conv2", outputs, outputs, 3, 3) {
  if (inputs != outputs) {
    shortcut_.emplace(weights / "conv_shortcut", inputs, outputs, 1, 1);
  }
}

void ResidualBlock::add_to(FrameChain& chain) const {
  const auto skip = chain.fork([this](const Tensor& x) { return shortcut_ ? (*shortcut_)(x) : x; });
  chain.map(norm_1_);
  chain.convolve(conv_1_);
  chain.map(norm_2_);
  chain.convolve(conv_2_, skip);
}

FrameAttention::FrameAttention(const Weights& weights, int64_t channels)
    : norm_(weights / "norm", {channels, 1, 1}, Activation::none),
      qkv_(Linear::from_kernel(weights / "to_qkv", {channels, 1, 1}, 3 * channels)),
      attention_(weights, {.head_size = channels}),
      out_(Linear::from_kernel(weights / "proj", {channels, 1, 1}, channels)) {}

Tensor FrameAttention::operator()(const Tensor& picture) const {
  out_.add_to(pixels_as_tokens(picture), {attention_(qkv_(pixels_as_tokens(norm_(picture))))});
  return picture;
}

MiddleBlock::MiddleBlock(const Weights& weights, int64_t channels)
    : blocks_((weights / "resnets").stack<ResidualBlock>(2, channels, channels)),
      attention_(weights / "attentions.0", channels) {}

void MiddleBlock::add_to(FrameChain& chain) const {
  blocks_[0].add_to(chain);
  chain.map(attention_);
  blocks_[1].add_to(chain);
}

Level::Level(const Weights& weights, const Shape& shape) : shape_(shape) {
  for (int64_t i = 0; i < shape.blocks; ++i) {
    blocks_.emplace_back(weights / "resnets" / i, i == 0 ? shape.inputs : shape.outputs,
                         shape.outputs);
  }
  const Weights upsampler = weights / (shape.residual ? "upsampler" : "upsamplers.0");
  if (shape.frames > 1) {
    in_time_.emplace(upsampler / "time_conv", shape.outputs, 2 * shape.outputs, 1, 3);
  }
  if (shape.frames > 0) {
    in_space_.emplace(upsampler / "resample.1", shape.outputs,
                      shape.residual ? shape.outputs : shape.outputs / 2);
  }
}

void Level::add_to(FrameChain& chain) const {
  FrameChain::Skip skip;
  if (shape_.residual && in_space_) {
    const int64_t copies = shape_.outputs * shape_.frames * 4 / shape_.inputs;
    skip = chain.fork([this, copies](const Tensor& x, int64_t index, bool /*is_last*/) {
      const Tensor repeated = pixels_as_tokens(x).unsqueeze(2).expand({-1, -1, copies}).flatten(1);
      // The blocks write over x, which a single copy would still be.
      return channels_to_frames(tokens_as_pixels(copies > 1 ? repeated : repeated.clone(), x),
                                shape_.frames, index == 0);
    });
  }
  for (const ResidualBlock& block : blocks_) {
    block.add_to(chain);
  }
  if (in_time_) {
    // The first frame stands alone. Each of the others becomes two, and never sees the first.
    chain.then(
        [doubled = chain.convolution(*in_time_)](const Tensor& x, int64_t index, bool is_last) {
          return index == 0 ? FrameChain::Frames{x} : doubled(x, index - 1, is_last)[0].chunk(2, 1);
        });
  }
  if (in_space_) {
    chain.map(*in_space_);
  }
  if (skip) {
    chain.join(skip);
  }
}

}  // namespace weft::autoencoders::causal
