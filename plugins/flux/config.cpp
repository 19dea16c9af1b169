#include "config.h"

#include "weft/config_checks.h"

namespace weft::flux {

Config::Config(const Settings& config)
    : channels(config.dimension("in_channels", 64)),
      out_channels(config.dimension("out_channels", channels)),
      double_blocks(read_depth(config, "num_layers", 19)),
      single_blocks(read_depth(config, "num_single_layers", 38)),
      heads(config.dimension("num_attention_heads", 24)),
      head_size(config.dimension("attention_head_dim", 128)),
      width(heads * head_size),
      text_width(config.dimension("joint_attention_dim", 4096)),
      pooled_width(config.dimension("pooled_projection_dim", 768)),
      embeds_guidance(config.get("guidance_embeds", false)),
      rotary_axes(read_rotary_axes(config, head_size)) {}

}  // namespace weft::flux
