#include "config.h"

#include "weft/config_checks.h"

namespace weft::ltx_video {

Config::Config(const Settings& config)
    : channels(config.dimension("in_channels", 128)),
      out_channels(config.dimension("out_channels", 128)),
      blocks(read_depth(config, "num_layers", 28)),
      heads(config.dimension("num_attention_heads", 32)),
      head_size(read_even_head_size(config, 64)),
      width(heads * head_size),
      text_width(config.dimension("caption_channels", 4096)),
      eps(config.get("norm_eps", 1e-6)) {
  config.integer("patch_size", 1, {1, 1});
  config.integer("patch_size_t", 1, {1, 1});
  config.choice("activation_fn", {"gelu-approximate"});
  config.choice("qk_norm", {"rms_norm_across_heads"});
  require_default(config, "norm_elementwise_affine", false);
}

}  // namespace weft::ltx_video
