#include "config.h"

#include "weft/config_checks.h"

namespace weft::wan {
namespace {

int64_t read_patch(const Settings& config) {
  const auto patch = config.get<std::vector<int64_t>>("patch_size", {1, 2, 2});
  if (patch.size() != 3 || patch[0] != 1 || patch[1] != patch[2] || patch[1] < 1 || patch[1] > 64) {
    throw config.error("patch_size",
                       concat("expected one frame of a square, found ", comma_list(patch)));
  }
  return patch[1];
}

}  // namespace

Config::Config(const Settings& config)
    : patch(read_patch(config)),
      channels(config.dimension("in_channels", 16)),
      out_channels(config.dimension("out_channels", 16)),
      blocks(read_depth(config, "num_layers", 40)),
      heads(config.dimension("num_attention_heads", 40)),
      head_size(read_even_head_size(config, 128)),
      width(heads * head_size),
      mlp_width(config.dimension("ffn_dim", 13824)),
      text_width(config.dimension("text_dim", 4096)),
      time_sinusoids(config.dimension("freq_dim", 256)),
      longest_axis(config.dimension("rope_max_seq_len", 1024)),
      picture_width(config.integer("image_dim", 0, {0, 1 << 24})),
      picture_tokens(config.integer("pos_embed_seq_len", 0, {0, 1 << 24})),
      norms_cross_attention(config.get("cross_attn_norm", true)),
      eps(config.get("eps", 1e-6)) {
  config.choice("qk_norm", {"rms_norm_across_heads"});
}

std::vector<int64_t> read_vace_layers(const Settings& config) {
  auto layers = config.get<std::vector<int64_t>>("vace_layers", {0, 5, 10, 15, 20, 25, 30, 35});
  if (layers.empty() || layers.front() != 0 || layers.back() >= Config(config).blocks ||
      std::ranges::adjacent_find(layers, std::greater_equal()) != layers.end()) {
    throw config.error("vace_layers", "expected numbers of blocks that rise from 0");
  }
  return layers;
}

}  // namespace weft::wan
