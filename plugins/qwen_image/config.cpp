#include "config.h"

#include "weft/config_checks.h"

namespace weft::qwen_image {

Config::Config(const Settings& config)
    : channels(config.dimension("in_channels", 64)),
      out_channels(config.dimension("out_channels", 16) * kPatch * kPatch),
      blocks(read_depth(config, "num_layers", 60)),
      heads(config.dimension("num_attention_heads", 24)),
      head_size(config.dimension("attention_head_dim", 128)),
      width(heads * head_size),
      text_width(config.dimension("joint_attention_dim", 3584)),
      rotary_axes(read_rotary_axes(config, head_size)),
      references_are_clean(config.get("zero_cond_t", false)) {
  config.integer("patch_size", kPatch, {kPatch, kPatch});
  for (const char* key : {"guidance_embeds", "use_additional_t_cond", "use_layer3d_rope"}) {
    require_default(config, key, false);
  }
}

}  // namespace weft::qwen_image
