#include "t5.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include <cmath>

#include "activations.h"

namespace weft::text {
namespace {

constexpr std::string_view kGated = "gated-";

/// What transformers takes for `dense_act_fn` where a config lacks it.
std::string implied_activation(const std::string& kind) {
  if (kind == "gated-gelu") {
    return "gelu_new";
  }
  return kind.starts_with(kGated) ? kind.substr(kGated.size()) : kind;
}

/// The embedding has two names, and a file may store it under either or both.
Weights token_table(const Weights& weights) {
  Weights shared = weights / "shared";
  Weights tied = weights / "encoder.embed_tokens";
  if (!tied.exists()) {
    return shared;
  }
  shared.leave_unused();
  return tied;
}

/// [2 * tokens - 1, heads] by offset, to [heads, tokens, tokens] by query and key.
Tensor spread_offsets(const Tensor& by_offset, int64_t tokens) {
  return by_offset.t().contiguous().unfold(1, tokens, 1).flip(1).contiguous();
}

}  // namespace

T5Encoder::Config::Config(const Settings& config, const Variant& variant)
    : vocabulary(config.dimension("vocab_size", variant.vocabulary)),
      width(config.dimension("d_model", 512)),
      mlp_width(config.dimension("d_ff", variant.mlp_width)),
      heads(config.dimension("num_heads", variant.heads)),
      head_size(config.dimension("d_kv", 64)),
      blocks(config.integer("num_layers", variant.blocks, {1, 1000})),
      buckets(config.integer("relative_attention_num_buckets", 32, {4, 1024})),
      farthest(config.dimension("relative_attention_max_distance", 128)),
      eps(config.get("layer_norm_epsilon", 1e-6)),
      mlp_kind(config.get("feed_forward_proj", variant.mlp_kind)),
      gated(mlp_kind.starts_with(kGated)),
      activation(read_activation(config, "dense_act_fn", implied_activation(mlp_kind))) {}

T5Encoder::Block::Block(const Weights& weights, const Config& config)
    : attention_norm_(weights / "layer.0.layer_norm", config.width, config.eps),
      qkv_(Linear::fused(weights / "layer.0.SelfAttention", {"q", "k", "v"}, config.width,
                         config.heads * config.head_size, Bias::no)),
      attention_(weights, {.head_size = config.head_size, .biased = true}, /*scale=*/1.0),
      attention_out_(weights / "layer.0.SelfAttention.o", config.heads * config.head_size,
                     config.width, Bias::no),
      mlp_norm_(weights / "layer.1.layer_norm", config.width, config.eps),
      mlp_in_(weights / "layer.1.DenseReluDense" / (config.gated ? "wi_0" : "wi"), config.width,
              config.mlp_width, Bias::no),
      activation_(config.activation),
      mlp_out_(weights / "layer.1.DenseReluDense.wo", config.mlp_width, config.width, Bias::no) {
  if (config.gated) {
    mlp_gated_.emplace(weights / "layer.1.DenseReluDense.wi_1", config.width, config.mlp_width,
                       Bias::no);
  }
}

void T5Encoder::Block::update(const Tensor& x, const Tensor& position_bias) const {
  attention_out_.add_to(x, {attention_(qkv_(attention_norm_(x)), position_bias)});
  const Tensor normed = mlp_norm_(x);
  const Tensor hidden = mlp_in_(normed, activation_);
  mlp_out_.add_to(x, {mlp_gated_ ? hidden.mul_((*mlp_gated_)(normed)) : hidden});
}

T5Encoder::T5Encoder(const Settings& config, const Weights& weights)
    : T5Encoder(config, weights, Variant{}) {}

T5Encoder::T5Encoder(const Settings& config, const Weights& weights, const Variant& variant)
    : config_(config, variant),
      tokens_(token_table(weights), config_.vocabulary, config_.width),
      blocks_((weights / "encoder.block").stack<Block>(config_.blocks, config_)),
      final_norm_(weights / "encoder.final_layer_norm", config_.width, config_.eps) {
  for (int64_t i = 0; i < (variant.bias_in_every_block ? config_.blocks : 1); ++i) {
    distances_.emplace_back(
        weights / "encoder.block" / i / "layer.0.SelfAttention.relative_attention_bias",
        config_.buckets, config_.heads);
  }
  (weights / "decoder").leave_unused();
  (weights / "lm_head").leave_unused();
}

Tensor T5Encoder::offset_buckets(int64_t tokens) const {
  // Each direction has half of the buckets: one a distance when near, logarithmic when far.
  const int64_t half = config_.buckets / 2;
  const int64_t near = half / 2;
  const Tensor offsets = at::arange(1 - tokens, tokens);  // key minus query
  const Tensor distance = offsets.abs();
  const double span = std::log(static_cast<double>(config_.farthest) / static_cast<double>(near));
  const Tensor far = (distance.clamp_min(near).to(at::kFloat) / near).log() / span * (half - near);
  return (offsets > 0) * half +
         at::where(distance < near, distance, (near + far.to(at::kLong)).clamp_max(half - 1));
}

EncodedText T5Encoder::encode(std::span<const int64_t> ids) const {
  const Tensor x = tokens_(at::tensor(at::IntArrayRef(ids.data(), ids.size())));
  const Tensor buckets = offset_buckets(x.size(0));
  Tensor bias;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    if (i < distances_.size()) {
      bias = spread_offsets(distances_[i](buckets), x.size(0));
    }
    blocks_[i].update(x, bias);
  }
  return {final_norm_(x)};
}

T5Encoder::Variant Umt5Encoder::variant() {
  return {.bias_in_every_block = true,
          .vocabulary = 250112,
          .mlp_width = 1024,
          .heads = 6,
          .blocks = 8,
          .mlp_kind = "gated-gelu"};
}

}  // namespace weft::text
