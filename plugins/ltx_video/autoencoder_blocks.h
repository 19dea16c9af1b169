#pragma once

#include <optional>

#include "weft/layers/frame_chain.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft::ltx_video {

/// One decode or encode, as its layers are laid out.
struct Coding {
  FrameChain chain;
  Tensor time = {};  // the timestep's sinusoids: [1, kSinusoids]
  Noise* noise = nullptr;
  int64_t height = 0;  // of the frames at the end of the chain
  int64_t width = 0;
};

constexpr int64_t kSinusoids = 256;

/// RMS norms over each pixel's channels, each followed by SiLU. The timestep may modulate them.
class TimedNorms {
 public:
  TimedNorms(const Weights& weights, int64_t count, int64_t channels, bool timed);
  /// embedded: [count * 2 * channels]; undefined if the norms are not timed.
  FrameChain::Map norm(int64_t index, const Tensor& embedded) const;

 private:
  AdaptiveRmsNorm norm_;
  Tensor table_;  // a shift and a scale for each norm
};

/// What a group of TimedNorms takes from the timestep.
class TimeEmbedder {
 public:
  TimeEmbedder(const Weights& weights, int64_t width, bool timed);
  Tensor operator()(const Tensor& time) const { return mlp_ ? (*mlp_)(time) : Tensor(); }

 private:
  std::optional<Embedder> mlp_;
};

struct BlockShape {
  int64_t inputs;
  int64_t outputs;
  bool timed;
  bool noisy;
  double eps;
};

class ResidualBlock {
 public:
  ResidualBlock(const Weights& weights, const BlockShape& shape);
  void add_to(Coding& coding, const Tensor& embedded) const;

 private:
  struct Shortcut {
    LayerNorm norm;
    Conv conv;
  };

  /// Adds one pattern of noise to every frame, if the block is noisy.
  void add_noise(Coding& coding, size_t index) const;

  TimedNorms norms_;
  Conv conv_1_;
  Conv conv_2_;
  std::optional<Shortcut> shortcut_;
  std::vector<Tensor> noise_gains_;
};

/// Perhaps a change of width, perhaps upsampling in time and space, and residual blocks.
class Level {
 public:
  struct Shape {
    BlockShape block;
    int64_t blocks;
    bool upsamples = false;
    bool residual = false;  // a skip goes around the upsampling
    int64_t narrowing = 1;  // what upsampling divides the channels by
  };

  Level(const Weights& weights, const Shape& shape);
  void add_to(Coding& coding) const;

 private:
  Shape shape_;
  std::optional<ResidualBlock> in_;
  std::optional<Conv> upsampler_;
  TimeEmbedder time_;
  std::vector<ResidualBlock> blocks_;
};

}  // namespace weft::ltx_video
