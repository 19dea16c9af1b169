#include "names.h"

#include "autoencoder.h"

namespace weft::ltx_video {
namespace {

using Renames = std::vector<Rename>;

/// Lightricks numbers a coder's parts in one list, in the order in which they run.
class PartList {
 public:
  PartList(Renames& renames, std::string name) : renames_(renames), name_(std::move(name)) {}

  void add(const std::string& own) {
    const std::string stored = concat(name_, ".", count_++);
    renames_.insert(renames_.end(), {{stored + ".res_blocks", {own + ".resnets"}},
                                     {stored + ".conv_shortcut", {own + ".conv_shortcut.conv"}},
                                     {stored + ".norm3.norm", {own + ".norm3"}},
                                     {stored, {own}}});
  }

 private:
  Renames& renames_;
  std::string name_;
  int64_t count_ = 0;
};

void add_encoder(Renames& renames, const std::vector<Encoder::Shape>& levels) {
  PartList parts(renames, "encoder.down_blocks");
  for (size_t i = 0; i < levels.size(); ++i) {
    const std::string level = concat("encoder.down_blocks.", i);
    parts.add(level);
    if (levels[i].downsampling) {
      parts.add(level + ".downsamplers.0");
    }
    if (levels[i].widens) {
      parts.add(level + ".conv_out");
    }
  }
  parts.add("encoder.mid_block");
}

void add_decoder(Renames& renames, const std::vector<Level::Shape>& levels) {
  PartList parts(renames, "decoder.up_blocks");
  parts.add("decoder.mid_block");
  for (size_t i = 1; i < levels.size(); ++i) {
    const std::string level = concat("decoder.up_blocks.", i - 1);
    if (levels[i].block.inputs != levels[i].block.outputs) {
      parts.add(level + ".conv_in");
    }
    if (levels[i].upsamples) {
      parts.add(level + ".upsamplers.0");
    }
    parts.add(level);
  }
}

}  // namespace

NameTable transformer_names(const Settings& /*config*/) {
  return {{{"patchify_proj", {"proj_in"}},
           {"adaln_single", {"time_embed"}},
           {"transformer_blocks.#.attn1.q_norm", {"transformer_blocks.#.attn1.norm_q"}},
           {"transformer_blocks.#.attn1.k_norm", {"transformer_blocks.#.attn1.norm_k"}},
           {"transformer_blocks.#.attn2.q_norm", {"transformer_blocks.#.attn2.norm_q"}},
           {"transformer_blocks.#.attn2.k_norm", {"transformer_blocks.#.attn2.norm_k"}}}};
}

NameTable autoencoder_names(const Settings& config) {
  Renames renames = {{"per_channel_statistics.mean-of-means", {"latents_mean"}},
                     {"per_channel_statistics.std-of-means", {"latents_std"}},
                     {"per_channel_statistics", {}},
                     {"decoder.last_time_embedder", {"decoder.time_embedder"}},
                     {"decoder.last_scale_shift_table", {"decoder.scale_shift_table"}}};
  add_encoder(renames, Encoder::read_levels(config));
  add_decoder(renames, read_decoder_levels(config));
  return {renames};
}

}  // namespace weft::ltx_video
