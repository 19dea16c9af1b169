#include "names.h"

#include "causal_autoencoder.h"

namespace weft::autoencoders {
namespace {

using Renames = std::vector<Rename>;

void add_kl_blocks(Renames& renames, const std::string& stored, const std::string& level) {
  renames.push_back({stored + ".block.#.nin_shortcut", {level + ".resnets.#.conv_shortcut"}});
  renames.push_back({stored + ".block", {level + ".resnets"}});
}

void add_kl_end(Renames& renames, const std::string& coder) {
  const std::string attention = coder + ".mid_block.attentions.0";
  renames.insert(renames.end(), {{coder + ".mid.block_1", {coder + ".mid_block.resnets.0"}},
                                 {coder + ".mid.block_2", {coder + ".mid_block.resnets.1"}},
                                 {coder + ".mid.attn_1.norm", {attention + ".group_norm"}},
                                 {coder + ".mid.attn_1.q", {attention + ".to_q"}},
                                 {coder + ".mid.attn_1.k", {attention + ".to_k"}},
                                 {coder + ".mid.attn_1.v", {attention + ".to_v"}},
                                 {coder + ".mid.attn_1.proj_out", {attention + ".to_out.0"}},
                                 {coder + ".norm_out", {coder + ".conv_norm_out"}}});
}

void add_causal_block(Renames& renames, const std::string& stored, const std::string& own) {
  renames.insert(renames.end(), {{stored + ".residual.0", {own + ".norm1"}},
                                 {stored + ".residual.2", {own + ".conv1"}},
                                 {stored + ".residual.3", {own + ".norm2"}},
                                 {stored + ".residual.6", {own + ".conv2"}},
                                 {stored + ".shortcut", {own + ".conv_shortcut"}}});
}

void add_causal_ends(Renames& renames, const std::string& coder) {
  add_causal_block(renames, coder + ".middle.0", coder + ".mid_block.resnets.0");
  add_causal_block(renames, coder + ".middle.2", coder + ".mid_block.resnets.1");
  renames.insert(renames.end(), {{coder + ".middle.1", {coder + ".mid_block.attentions.0"}},
                                 {coder + ".conv1", {coder + ".conv_in"}},
                                 {coder + ".head.0", {coder + ".norm_out"}},
                                 {coder + ".head.2", {coder + ".conv_out"}}});
}

/// Wan 2.1 numbers the blocks and resamplers of all levels in one list. So does diffusers' encoder.
void add_flat_levels(Renames& renames, int64_t levels, int64_t encoder_blocks) {
  add_causal_block(renames, "encoder.downsamples.#", "encoder.down_blocks.#");
  renames.push_back({"encoder.downsamples", {"encoder.down_blocks"}});
  int64_t index = 0;
  const auto next = [&] { return concat("decoder.upsamples.", index++); };
  for (int64_t level = 0; level < levels; ++level) {
    for (int64_t block = 0; block <= encoder_blocks; ++block) {
      add_causal_block(renames, next(), concat("decoder.up_blocks.", level, ".resnets.", block));
    }
    renames.push_back({next(), {concat("decoder.up_blocks.", level, ".upsamplers.0")}});
  }
}

/// Wan 2.2 has a list for each level, with the resampler after the blocks.
void add_nested_levels(Renames& renames, const std::string& coder, const std::string& way,
                       int64_t blocks) {
  const std::string stored = concat(coder, ".", way, "samples.#.", way, "samples.");
  const std::string level = concat(coder, ".", way, "_blocks.#.");
  add_causal_block(renames, stored + "#", level + "resnets.#");
  renames.push_back({concat(stored, blocks), {level + way + "sampler"}});
}

}  // namespace

NameTable kl_names(const Settings& config) {
  Renames renames = {{"encoder.down.#.downsample", {"encoder.down_blocks.#.downsamplers.0"}}};
  add_kl_blocks(renames, "encoder.down.#", "encoder.down_blocks.#");
  // The decoder's levels are stored from the finest, which runs last.
  const int64_t levels = std::ssize(config.require<std::vector<int64_t>>("block_out_channels"));
  for (int64_t i = 0; i < levels; ++i) {
    const std::string stored = concat("decoder.up.", levels - 1 - i);
    const std::string level = concat("decoder.up_blocks.", i);
    add_kl_blocks(renames, stored, level);
    renames.push_back({stored + ".upsample", {level + ".upsamplers.0"}});
  }
  add_kl_end(renames, "encoder");
  add_kl_end(renames, "decoder");
  return {.renames = renames, .prefixes = {"first_stage_model."}};
}

NameTable causal_names(const Settings& config) {
  Renames renames = {{"conv1", {"quant_conv"}}, {"conv2", {"post_quant_conv"}}};
  add_causal_ends(renames, "encoder");
  add_causal_ends(renames, "decoder");
  const int64_t blocks = config.integer("num_res_blocks", 2, {1, 1000});
  if (config.get("is_residual", false)) {
    add_nested_levels(renames, "encoder", "down", blocks);
    add_nested_levels(renames, "decoder", "up", blocks + 1);
  } else {
    add_flat_levels(renames, std::ssize(causal::read_factors(config)), blocks);
  }
  return {renames};
}

}  // namespace weft::autoencoders
