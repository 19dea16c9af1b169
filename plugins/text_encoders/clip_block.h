#pragma once

#include "weft/layers/attention.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::text {

/// What CLIP's two towers have in common, with the defaults of the one for text or for pictures.
struct ClipConfig {
  enum class Tower : bool { text, vision };
  ClipConfig(const Settings& config, Tower tower);

  bool causal;
  int64_t width;
  int64_t mlp_width;
  int64_t heads;
  int64_t blocks;
  double eps;
  Activation activation;
};

class ClipBlock {
 public:
  ClipBlock(const Weights& weights, const ClipConfig& config);
  void update(const Tensor& x) const;

 private:
  LayerNorm attention_norm_;
  Linear qkv_;
  Attention attention_;
  Linear attention_out_;
  LayerNorm mlp_norm_;
  Linear mlp_in_;
  Activation activation_;
  Linear mlp_out_;
};

}  // namespace weft::text
