#pragma once

#include <optional>

#include "weft/layers/attention.h"
#include "weft/layers/frame_chain.h"
#include "weft/layers/linear.h"

// The layers of Wan's autoencoder, which Qwen-Image has too.
namespace weft::autoencoders::causal {

/// An RMS norm over each pixel's channels.
class PixelNorm {
 public:
  /// shape: the gain's, which is the channels and then ones.
  PixelNorm(const Weights& weights, at::IntArrayRef shape, Activation activation);
  Tensor operator()(const Tensor& picture) const;

 private:
  const Ops* ops_;
  Tensor gain_;
  Activation activation_;
};

class ResidualBlock {
 public:
  ResidualBlock(const Weights& weights, int64_t inputs, int64_t outputs);
  void add_to(FrameChain& chain) const;

 private:
  PixelNorm norm_1_;
  Conv conv_1_;
  PixelNorm norm_2_;
  Conv conv_2_;
  std::optional<Conv> shortcut_;
};

/// Attention among the pixels of one frame, with one head.
class FrameAttention {
 public:
  FrameAttention(const Weights& weights, int64_t channels);
  /// Adds its result to `picture`, and returns that.
  Tensor operator()(const Tensor& picture) const;

 private:
  PixelNorm norm_;
  Linear qkv_;
  Attention attention_;
  Linear out_;
};

/// What the encoder and the decoder do to the coarsest frames.
class MiddleBlock {
 public:
  MiddleBlock(const Weights& weights, int64_t channels);
  void add_to(FrameChain& chain) const;

 private:
  std::vector<ResidualBlock> blocks_;
  FrameAttention attention_;
};

/// Residual blocks, and then the upsampling to the next level.
class Level {
 public:
  struct Shape {
    int64_t inputs;
    int64_t outputs;
    int64_t blocks;
    int64_t frames;  // that each frame becomes: 1 or 2, or 0 on the last level
    bool residual;   // a skip goes around the level, and upsampling keeps the channels
  };

  Level(const Weights& weights, const Shape& shape);
  void add_to(FrameChain& chain) const;

 private:
  Shape shape_;
  std::vector<ResidualBlock> blocks_;
  std::optional<Conv> in_time_;
  std::optional<UpsamplingConv> in_space_;
};

}  // namespace weft::autoencoders::causal
