#pragma once

#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft {

/// A block of a two-stream transformer: text and image have their own weights, and meet in
/// attention. The text is the context of the tokens.
class JointBlock {
 public:
  /// The paths that differ between checkpoints.
  struct Names {
    std::string modulation;
    std::string mlp;
  };
  struct Shape {
    int64_t width;
    int64_t head_size;
    double eps;
    Names text;
    Names image;
  };

  JointBlock(const Weights& weights, const Shape& shape);

  /// conditions: [timesteps, width]. Returns [timesteps, 12, width].
  Tensor modulations(const Tensor& conditions) const;
  /// `modulations` has a step's row for each run, and the text takes the first. The layout has the
  /// text first.
  void operator()(Tokens& tokens, const Tensor& modulations, const TokenLayout& layout) const;

 private:
  struct Stream {
    Linear modulation;
    Linear qkv;
    QkNorm qk_norm;
    Linear attention_out;
    FeedForward mlp;
  };

  Stream text_;
  Stream image_;
  AdaptiveNorm norm_;
  Attention attention_;
};

}  // namespace weft
