#include "clip.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "activations.h"

namespace weft::text {
namespace {

/// Published checkpoints have this prefix; those that transformers 5 saves do not.
Weights text_model(const Weights& weights) {
  const Weights prefixed = weights / "text_model";
  return prefixed.exists() ? prefixed : weights;
}

}  // namespace

ClipTextEncoder::Config::Config(const Settings& config)
    : vocabulary(config.dimension("vocab_size", 49408)),
      positions(config.dimension("max_position_embeddings", 77)),
      width(config.dimension("hidden_size", 512)),
      mlp_width(config.dimension("intermediate_size", 2048)),
      heads(config.dimension("num_attention_heads", 8)),
      blocks(config.integer("num_hidden_layers", 12, {0, 1000})),
      end_token(config.get<int64_t>("eos_token_id", 49407)),
      eps(config.get("layer_norm_eps", 1e-5)),
      activation(read_activation(config, "hidden_act", "quick_gelu")) {
  if (width % heads != 0) {
    throw config.error("num_attention_heads",
                       concat(heads, " does not divide hidden_size ", width));
  }
}

ClipTextEncoder::Block::Block(const Weights& weights, const Config& config)
    : attention_norm_(weights / "layer_norm1", config.width, config.eps),
      qkv_(Linear::fused(weights / "self_attn", {"q_proj", "k_proj", "v_proj"}, config.width,
                         config.width)),
      attention_(weights, {.head_size = config.width / config.heads, .causal = true}),
      attention_out_(weights / "self_attn.out_proj", config.width, config.width),
      mlp_norm_(weights / "layer_norm2", config.width, config.eps),
      mlp_in_(weights / "mlp.fc1", config.width, config.mlp_width),
      activation_(config.activation),
      mlp_out_(weights / "mlp.fc2", config.mlp_width, config.width) {}

void ClipTextEncoder::Block::update(const Tensor& x) const {
  attention_out_.add_to(x, {attention_(qkv_(attention_norm_(x)))});
  mlp_out_.add_to(x, {mlp_in_(mlp_norm_(x), activation_)});
}

ClipTextEncoder::ClipTextEncoder(const Settings& config, const Weights& weights)
    : ClipTextEncoder(Config(config), text_model(weights)) {}

ClipTextEncoder::ClipTextEncoder(const Config& config, const Weights& weights)
    : end_token_(config.end_token),
      tokens_(weights / "embeddings.token_embedding", config.vocabulary, config.width),
      positions_(weights / "embeddings.position_embedding", config.positions, config.width),
      blocks_((weights / "encoder.layers").stack<Block>(config.blocks, config)),
      final_norm_(weights / "final_layer_norm", config.width, config.eps) {
  (weights / "embeddings.position_ids").leave_unused();
}

EncodedText ClipTextEncoder::encode(std::span<const int64_t> ids) const {
  const Tensor x = tokens_(at::tensor(at::IntArrayRef(ids.data(), ids.size()))) +
                   positions_(at::arange(std::ssize(ids)));
  for (const Block& block : blocks_) {
    block.update(x);
  }
  const Tensor tokens = final_norm_(x);

  // Old configs name 2 as the end token by mistake. The real one is the highest id.
  const auto end =
      end_token_ == 2 ? std::ranges::max_element(ids) : std::ranges::find(ids, end_token_);
  return {tokens, tokens.narrow(0, end == ids.end() ? 0 : end - ids.begin(), 1)};
}

}  // namespace weft::text
