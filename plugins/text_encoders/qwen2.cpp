#include "qwen2.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "activations.h"
#include "weft/positions.h"

namespace weft::text {
namespace {

/// Published checkpoints lack the inner name, which transformers 5 may save.
Weights language_model(const Weights& weights) {
  const Weights inner = weights / "model.language_model";
  return inner.exists() ? inner : weights / "model";
}

/// The three axes of "mrope" all count tokens where there is no picture, which makes it plain RoPE.
double read_theta(const Settings& config) {
  double theta = config.get("rope_theta", 1e6);
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    const Settings rope = config.table(key);
    const auto kind = rope.get("rope_type", rope.get<std::string>("type", "default"));
    if (kind != "default" && kind != "mrope") {
      throw config.error(key, "only unscaled positions are supported, found " + kind);
    }
    theta = rope.get("rope_theta", theta);
  }
  if (theta <= 0) {
    throw config.error("rope_theta", concat("expected a positive number, found ", theta));
  }
  return theta;
}

void refuse_windows(const Settings& config, int64_t blocks) {
  if (const auto kinds = config.find<std::vector<std::string>>("layer_types")) {
    if (std::ranges::count(*kinds, "full_attention") != std::ssize(*kinds)) {
      throw config.error("layer_types", "only full_attention is supported");
    }
  } else if (config.get("use_sliding_window", false) &&
             config.get<int64_t>("max_window_layers", 80) < blocks) {
    throw config.error("use_sliding_window", "sliding windows are not supported");
  }
}

/// Turns each channel in the first half of a head with its partner in the second half.
/// x: [tokens, width]. rotation: see rotary_table().
Tensor rotate_halves(const Tensor& x, const Tensor& rotation) {
  const auto half = x.unflatten(1, {-1, 2, rotation.size(1) / 2}).unbind(2);
  const auto turn = rotation.unflatten(1, {1, -1, 2}).unbind(3);
  return at::stack({half[0] * turn[0] - half[1] * turn[1], half[0] * turn[1] + half[1] * turn[0]},
                   2)
      .flatten(1)
      .type_as(x);
}

}  // namespace

Settings text_config(const Settings& config) {
  const Settings nested = config.table("text_config");
  return nested.find<int64_t>("hidden_size") ? nested : config;  // older configs are flat
}

Qwen2Encoder::Config::Config(const Settings& config)
    : vocabulary(config.dimension("vocab_size", 152064)),
      width(config.dimension("hidden_size", 8192)),
      mlp_width(config.dimension("intermediate_size", 29568)),
      heads(config.dimension("num_attention_heads", 64)),
      key_heads(config.dimension("num_key_value_heads", 8)),
      head_size(width / heads),
      blocks(config.integer("num_hidden_layers", 80, {0, 1000})),
      eps(config.get("rms_norm_eps", 1e-5)),
      theta(read_theta(config)),
      activation(read_activation(config, "hidden_act", "silu")) {
  if (width % (2 * heads) != 0) {
    throw config.error("num_attention_heads", concat(heads, " does not divide hidden_size ", width,
                                                     " into heads of an even size"));
  }
  if (heads % key_heads != 0) {
    throw config.error("num_key_value_heads",
                       concat(key_heads, " does not divide num_attention_heads ", heads));
  }
  refuse_windows(config, blocks);
}

Qwen2Encoder::Block::Block(const Weights& weights, const Config& config)
    : attention_norm_(weights / "input_layernorm", config.width, config.eps),
      query_(weights / "self_attn.q_proj", config.width, config.width),
      key_value_(Linear::fused(weights / "self_attn", {"k_proj", "v_proj"}, config.width,
                               config.key_heads * config.head_size)),
      attention_(weights, {.head_size = config.head_size, .causal = true}),
      attention_out_(weights / "self_attn.o_proj", config.width, config.width, Bias::no),
      mlp_norm_(weights / "post_attention_layernorm", config.width, config.eps),
      mlp_in_(weights / "mlp.gate_proj", config.width, config.mlp_width, Bias::no),
      activation_(config.activation),
      mlp_gated_(weights / "mlp.up_proj", config.width, config.mlp_width, Bias::no),
      mlp_out_(weights / "mlp.down_proj", config.mlp_width, config.width, Bias::no) {}

void Qwen2Encoder::Block::update(const Tensor& x, const Tensor& rotation) const {
  Tensor normed = attention_norm_(x);
  const Tensor query = rotate_halves(query_(normed), rotation);
  const auto key_value = key_value_(normed).chunk(2, 1);
  const Tensor key = rotate_halves(key_value[0], rotation);
  attention_out_.add_to(x, {attention_(query, key, key_value[1])});

  normed = mlp_norm_(x);
  mlp_out_.add_to(x, {mlp_in_(normed, activation_).mul_(mlp_gated_(normed))});
}

Qwen2Encoder::Qwen2Encoder(const Settings& config, const Weights& weights)
    : config_(text_config(config)),
      tokens_(language_model(weights) / "embed_tokens", config_.vocabulary, config_.width),
      blocks_((language_model(weights) / "layers").stack<Block>(config_.blocks, config_)),
      final_norm_(language_model(weights) / "norm", config_.width, config_.eps) {
  for (const char* part : {"visual", "model.visual", "lm_head"}) {
    (weights / part).leave_unused();
  }
}

EncodedText Qwen2Encoder::encode(std::span<const int64_t> ids) const {
  const Tensor x = tokens_(at::tensor(at::IntArrayRef(ids.data(), ids.size())));
  const Tensor positions = at::arange(x.size(0)).unsqueeze(1);
  const Tensor rotation =
      rotary_table(positions, {&config_.head_size, 1}, config_.theta).to(x.device());
  for (const Block& block : blocks_) {
    block.update(x, rotation);
  }
  return {final_norm_(x)};
}

}  // namespace weft::text
