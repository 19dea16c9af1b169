#pragma once

#include "causal_blocks.h"
#include "weft/settings.h"

namespace weft::autoencoders::causal {

class CausalEncoder {
 public:
  /// channels: by level, from the finest. halves_time: for each level but the last.
  CausalEncoder(const Settings& config, const Weights& weights,
                const std::vector<int64_t>& channels, const std::vector<bool>& halves_time,
                int64_t inputs, int64_t latent_channels);
  /// Returns what Encoding::of_moments() takes.
  Tensor operator()(const FrameSource& frames) const;

 private:
  struct Level {
    void add_to(FrameChain& chain, bool residual) const;

    int64_t outputs;
    std::vector<ResidualBlock> blocks;
    std::optional<DownsamplingConv> in_space;
    std::optional<Conv> in_time;
  };

  bool residual_;  // a skip goes around each level
  Conv in_;
  std::vector<Level> levels_;
  MiddleBlock middle_;
  PixelNorm norm_out_;
  Conv out_;
  Conv quant_;
};

}  // namespace weft::autoencoders::causal
