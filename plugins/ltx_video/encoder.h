#pragma once

#include "autoencoder_blocks.h"
#include "weft/settings.h"

namespace weft::ltx_video {

/// The encoder of AutoencoderKLLTXVideo, after the pixels of a patch have become channels.
class Encoder {
 public:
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
