#include "kl_blocks.h"

namespace weft::autoencoders {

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

MiddleBlock::MiddleBlock(const Settings& config, const Weights& weights, int64_t channels,
                         int64_t groups)
    : blocks_((weights / "resnets").stack<ResidualBlock>(2, channels, channels, groups)) {
  if (config.get("mid_block_add_attention", true)) {
    attention_.emplace(weights / "attentions.0", channels, groups);
  }
}

Tensor MiddleBlock::operator()(const Tensor& x) const {
  const Tensor hidden = blocks_[0](x);
  if (attention_) {
    attention_->update(hidden);
  }
  return blocks_[1](hidden);
}

}  // namespace weft::autoencoders
