#pragma once

#include "config.h"
#include "weft/component.h"
#include "weft/layers/across_heads.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft::wan {

class Block {
 public:
  /// What all blocks see of one request.
  struct Inputs {
    Tensor time;  // [timesteps, 6, width]
    Tensor text;
    int64_t padding;  // how many of the text's last tokens are alike
    Tensor picture;   // in a model that sees one
  };

  /// What this block makes of that.
  struct Prepared {
    Tensor time;
    std::vector<FixedKeys> contexts;
  };

  Block(const Weights& weights, const Config& config);
  Prepared prepare(const Inputs& inputs) const;
  /// Updates the main tokens in place.
  void operator()(const Tokens& tokens, const Prepared& prepared, const TokenLayout& layout) const;

 private:
  Tensor modulation_;
  AdaptiveNorm norm_;
  SelfAttention self_attention_;
  std::optional<LayerNorm> cross_norm_;
  KeyProjection text_keys_;
  std::optional<KeyProjection> picture_keys_;
  CrossAttention cross_attention_;
  FeedForward mlp_;
};

}  // namespace weft::wan
