#pragma once

#include "kl_blocks.h"

namespace weft::autoencoders {

class KlEncoder {
 public:
  /// channels: by level, from the finest.
  KlEncoder(const Settings& config, const Weights& weights, const std::vector<int64_t>& channels,
            int64_t latent_channels, int64_t groups);
  /// Returns what Encoding::of_moments() takes.
  Tensor operator()(const Tensor& picture) const;

 private:
  struct Level {
    std::vector<ResidualBlock> blocks;
    std::optional<DownsamplingConv> downsample;
  };

  Conv in_;
  std::vector<Level> levels_;
  MiddleBlock middle_;
  GroupNorm norm_out_;
  Conv out_;
  std::optional<Conv> quant_;
};

}  // namespace weft::autoencoders
