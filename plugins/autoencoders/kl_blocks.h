#pragma once

#include <optional>

#include "weft/layers/attention.h"
#include "weft/layers/conv.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

// The layers of AutoencoderKL.
namespace weft::autoencoders {

constexpr double kNormEps = 1e-6;

class ResidualBlock {
 public:
  ResidualBlock(const Weights& weights, int64_t inputs, int64_t outputs, int64_t groups);
  /// May write its result over `x`.
  Tensor operator()(const Tensor& x) const;

 private:
  GroupNorm norm_1_;
  Conv conv_1_;
  GroupNorm norm_2_;
  Conv conv_2_;
  std::optional<Conv> shortcut_;
};

/// Attention among all pixels, with one head as wide as the picture is deep.
class PixelAttention {
 public:
  PixelAttention(const Weights& weights, int64_t channels, int64_t groups);
  /// Adds its result to `x`.
  void update(const Tensor& x) const;

 private:
  GroupNorm norm_;
  Linear qkv_;
  Attention attention_;
  Linear out_;
};

/// What the encoder and the decoder do to the coarsest picture.
class MiddleBlock {
 public:
  MiddleBlock(const Settings& config, const Weights& weights, int64_t channels, int64_t groups);
  Tensor operator()(const Tensor& x) const;

 private:
  std::vector<ResidualBlock> blocks_;
  std::optional<PixelAttention> attention_;
};

}  // namespace weft::autoencoders
