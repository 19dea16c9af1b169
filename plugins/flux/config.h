#pragma once

#include <vector>

#include "weft/settings.h"

namespace weft::flux {

constexpr int64_t kPatch = 2;

/// The config of FluxTransformer2DModel and FluxControlNetModel, with their defaults.
struct Config {
  explicit Config(const Settings& config);
  int64_t blocks() const { return double_blocks + single_blocks; }

  int64_t channels;  // of a token: a 2 by 2 patch of latents
  int64_t out_channels;
  int64_t double_blocks;
  int64_t single_blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t text_width;
  int64_t pooled_width;
  bool embeds_guidance;
  std::vector<int64_t> rotary_axes;
};

}  // namespace weft::flux
