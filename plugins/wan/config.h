#pragma once

#include "weft/layers/across_heads.h"
#include "weft/settings.h"

namespace weft::wan {

/// WanTransformer3DModel's config, with the class's defaults.
struct Config {
  explicit Config(const Settings& config);
  HeadsShape heads_shape() const { return {width, head_size, eps}; }

  int64_t patch;     // the side of a token, in latents
  int64_t channels;  // of the latents, and of any condition beside them
  int64_t out_channels;
  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t mlp_width;
  int64_t text_width;
  int64_t time_sinusoids;
  int64_t longest_axis;    // in tokens
  int64_t picture_width;   // of the image encoder's tokens; zero in a model that sees none
  int64_t picture_tokens;  // zero, unless the model sees a first and a last frame
  bool norms_cross_attention;
  double eps;
};

/// The blocks after which WanVACETransformer3DModel adds its hints, in order.
std::vector<int64_t> read_vace_layers(const Settings& config);

}  // namespace weft::wan
