#pragma once

#include "weft/settings.h"

namespace weft::wan {

/// WanTransformer3DModel's config, with the class's defaults.
struct Config {
  explicit Config(const Settings& config);

  int64_t patch;     // the side of a token, in latents
  int64_t channels;  // of a latent
  int64_t out_channels;
  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t mlp_width;
  int64_t text_width;
  int64_t time_sinusoids;
  int64_t longest_axis;  // in tokens
  bool norms_cross_attention;
  double eps;
};

}  // namespace weft::wan
