#pragma once

#include "autoencoder_blocks.h"
#include "weft/settings.h"

namespace weft::ltx_video {

/// The encoder of AutoencoderKLLTXVideo, after the pixels of a patch have become channels.
class Encoder {
 public:
  struct Shape {
    int64_t width;
    int64_t next_width;
    int64_t blocks;
    std::optional<std::string> downsampling;  // its kind
    bool widens;                              // in a block of its own, after that
  };
  /// From the finest level, without the middle block.
  static std::vector<Shape> read_levels(const Settings& config);

  Encoder(const Settings& config, const Weights& weights, int64_t inputs, int64_t latent_channels);
  /// Returns what Encoding::of_moments() takes.
  Tensor operator()(const FrameSource& frames) const;

 private:
  /// Trades pixels and frames for channels, with an average of its input beside a convolution.
  struct Folding {
    void add_to(FrameChain& chain) const;

    Conv conv;
    int64_t side;
    bool halves_time;
    int64_t outputs;
  };

  struct Stage {
    void add_to(Coding& coding) const;

    std::vector<ResidualBlock> blocks;
    std::optional<DownsamplingConv> strided = {};
    std::optional<Folding> folding = {};
    std::optional<ResidualBlock> widening = {};
  };

  std::vector<int64_t> channels_;  // by level, from the finest
  Conv in_;
  std::vector<Stage> stages_;  // the last is the middle block
  TimedNorms norm_out_;
  Conv out_;
};

}  // namespace weft::ltx_video
