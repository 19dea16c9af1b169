#pragma once

#include "config.h"
#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft::flux {

constexpr double kNormEps = 1e-6;

/// Text and image are one sequence, and attention and the MLP run side by side.
class SingleBlock {
 public:
  SingleBlock(const Weights& weights, const Config& config);

  /// conditions: [steps, width]. Returns [steps, 3, width].
  Tensor modulations(const Tensor& conditions) const;
  void operator()(Tokens& tokens, const Tensor& modulations, const TokenLayout& layout) const;

 private:
  Linear modulation_;
  AdaptiveNorm norm_;
  Linear qkv_;
  QkNorm qk_norm_;
  Attention attention_;
  Hidden mlp_in_;
  Linear out_;
};

}  // namespace weft::flux
