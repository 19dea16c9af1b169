#include "clip_block.h"

#include "activations.h"

namespace weft::text {

ClipConfig::ClipConfig(const Settings& config, Tower tower)
    : causal(tower == Tower::text),
      width(config.dimension("hidden_size", causal ? 512 : 768)),
      mlp_width(config.dimension("intermediate_size", causal ? 2048 : 3072)),
      heads(config.dimension("num_attention_heads", causal ? 8 : 12)),
      blocks(config.integer("num_hidden_layers", 12, {0, 1000})),
      eps(config.get("layer_norm_eps", 1e-5)),
      activation(read_activation(config, "hidden_act", "quick_gelu")) {
  if (width % heads != 0) {
    throw config.error("num_attention_heads",
                       concat(heads, " does not divide hidden_size ", width));
  }
}

ClipBlock::ClipBlock(const Weights& weights, const ClipConfig& config)
    : attention_norm_(weights / "layer_norm1", config.width, config.eps),
      qkv_(Linear::fused(weights / "self_attn", {"q_proj", "k_proj", "v_proj"}, config.width,
                         config.width)),
      attention_(weights, {.head_size = config.width / config.heads, .causal = config.causal}),
      attention_out_(weights / "self_attn.out_proj", config.width, config.width),
      mlp_norm_(weights / "layer_norm2", config.width, config.eps),
      mlp_in_(weights / "mlp.fc1", config.width, config.mlp_width),
      activation_(config.activation),
      mlp_out_(weights / "mlp.fc2", config.mlp_width, config.width) {}

void ClipBlock::update(const Tensor& x) const {
  attention_out_.add_to(x, {attention_(qkv_(attention_norm_(x)))});
  mlp_out_.add_to(x, {mlp_in_(mlp_norm_(x), activation_)});
}

}  // namespace weft::text
