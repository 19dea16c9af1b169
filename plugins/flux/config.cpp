#include "config.h"

#include <algorithm>
#include <numeric>

namespace weft::flux {

constexpr Bounds<int64_t> kDepth{0, 1000};

Config::Config(const Settings& config)
    : channels(config.dimension("in_channels", 64)),
      out_channels(config.dimension("out_channels", channels)),
      double_blocks(config.integer("num_layers", 19, kDepth)),
      single_blocks(config.integer("num_single_layers", 38, kDepth)),
      heads(config.dimension("num_attention_heads", 24)),
      head_size(config.dimension("attention_head_dim", 128)),
      width(heads * head_size),
      text_width(config.dimension("joint_attention_dim", 4096)),
      pooled_width(config.dimension("pooled_projection_dim", 768)),
      embeds_guidance(config.get("guidance_embeds", false)),
      rotary_axes(config.get<std::vector<int64_t>>("axes_dims_rope", {16, 56, 56})) {
  config.integer("patch_size", 1, {1, 1});
  const bool in_pairs =
      std::ranges::all_of(rotary_axes, [](int64_t axis) { return axis >= 0 && axis % 2 == 0; });
  if (rotary_axes.size() != 3 || !in_pairs ||
      std::reduce(rotary_axes.begin(), rotary_axes.end()) != head_size) {
    throw config.error("axes_dims_rope", concat("expected three even numbers that add up to ",
                                                head_size, ", found ", comma_list(rotary_axes)));
  }
}

}  // namespace weft::flux
