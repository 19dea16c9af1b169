#pragma once

#include <vector>

#include "weft/settings.h"

namespace weft::qwen_image {

constexpr int64_t kPatch = 2;

/// The config of QwenImageTransformer2DModel and QwenImageControlNetModel, with their defaults.
struct Config {
  explicit Config(const Settings& config);

  int64_t channels;  // of a token: a patch of latents
  int64_t out_channels;
  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t text_width;
  std::vector<int64_t> rotary_axes;
  bool references_are_clean;  // the tokens of the pictures to edit have timestep zero
};

}  // namespace weft::qwen_image
