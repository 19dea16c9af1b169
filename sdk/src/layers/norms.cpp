#include "weft/layers/norms.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

#include "weft/error.h"
#include "weft/layers/attention.h"

namespace weft {

LayerNorm::LayerNorm(const Weights& weights, int64_t width, double eps, Feeds feeds)
    : feeder_(weights, feeds),
      norm_{Prologue::Norm::layer, weights.parameter("weight", {width}),
            weights.parameter("bias", {width}), eps} {}

RmsNorm::RmsNorm(const Weights& weights, int64_t width, double eps)
    : ops_(&weights.loader().ops()), gain_(weights.parameter("weight", {width})), eps_(eps) {}

QkNorm::QkNorm(const Weights& query, const Weights& key, int64_t head_size, double eps)
    : ops_(&query.loader().ops()),
      gains_(at::stack(
          {query.parameter("weight", {head_size}), key.parameter("weight", {head_size})})),
      eps_(eps) {}

Tensor QkNorm::operator()(const Tensor& qkv, const Tensor& rotation) const {
  ops_->qk_norm_rope(split_heads(qkv, gains_.size(1)), gains_, rotation, eps_);
  return qkv;
}

GroupNorm::GroupNorm(const Weights& weights, int64_t channels, int64_t groups, double eps)
    : ops_(&weights.loader().ops()), canvas_(&weights.loader().canvas()), eps_(eps) {
  if (channels % groups != 0) {
    throw InputError(weights.path(), ": ", channels, " channels do not make ", groups, " groups");
  }
  gain_ = weights.parameter("weight", {channels}).to(at::kFloat).view({groups, -1});
  bias_ = weights.parameter("bias", {channels}).to(at::kFloat).view({groups, -1});
}

Tensor GroupNorm::operator()(const Tensor& picture, Activation activation) const {
  const auto channel =
      canvas_->whole_moments(ops_->channel_moments(picture)).unflatten(1, gain_.sizes()).unbind();
  const Tensor mean = channel[0].mean(1, /*keepdim=*/true);
  const Tensor variance = (channel[1] + (channel[0] - mean).square()).mean(1, /*keepdim=*/true);
  const Tensor scale = gain_ * (variance + eps_).rsqrt();
  return ops_->scale_channels(picture, scale.flatten(), (bias_ - mean * scale).flatten(),
                              activation);
}

}  // namespace weft
