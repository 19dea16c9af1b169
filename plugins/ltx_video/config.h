#pragma once

#include "weft/settings.h"

namespace weft::ltx_video {

/// LTXVideoTransformer3DModel's config, with the class's defaults.
struct Config {
  explicit Config(const Settings& config);

  int64_t channels;
  int64_t out_channels;
  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t text_width;
  double eps;
};

}  // namespace weft::ltx_video
