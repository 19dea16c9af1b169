#include "names.h"

namespace weft::flux {
namespace {

using Renames = std::vector<Rename>;

/// What diffusers calls the layers of one stream of a double block.
struct Stream {
  std::string modulation;
  std::vector<std::string> qkv;
  std::string query_norm;
  std::string key_norm;
  std::string attention_out;
  std::string mlp;
};

void add_embedder(Renames& renames, const std::string& stored, const std::string& own) {
  renames.push_back({stored + ".in_layer", {"time_text_embed." + own + ".linear_1"}});
  renames.push_back({stored + ".out_layer", {"time_text_embed." + own + ".linear_2"}});
}

/// The publisher calls its gain `scale`. Other programs call it `weight`.
void add_norm(Renames& renames, const std::string& stored, const std::string& own) {
  renames.push_back({stored + ".scale", {own + ".weight"}});
  renames.push_back({stored, {own}});
}

/// XLabs numbers the streams that the publisher names.
void add_stream(Renames& renames, const std::string& name, int number, Stream own) {
  const std::string stored = "double_blocks.#." + name;
  const std::string block = "transformer_blocks.#.";
  const std::string attention = block + "attn.";
  for (std::string& projection : own.qkv) {
    projection.insert(0, attention);
  }
  renames.insert(renames.end(), {{stored + "_mod.lin", {block + own.modulation + ".linear"}},
                                 {stored + "_attn.qkv", own.qkv},
                                 {stored + "_attn.proj", {attention + own.attention_out}},
                                 {stored + "_mlp.0", {block + own.mlp + ".net.0.proj"}},
                                 {stored + "_mlp.2", {block + own.mlp + ".net.2"}},
                                 {concat("double_blocks.#.processor.qkv_lora", number), own.qkv},
                                 {concat("double_blocks.#.processor.proj_lora", number),
                                  {attention + own.attention_out}}});
  add_norm(renames, stored + "_attn.norm.query_norm", attention + own.query_norm);
  add_norm(renames, stored + "_attn.norm.key_norm", attention + own.key_norm);
}

void add_single_blocks(Renames& renames) {
  const std::string block = "single_transformer_blocks.#.";
  const std::string q = block + "attn.to_q";
  const std::string k = block + "attn.to_k";
  const std::string v = block + "attn.to_v";
  renames.insert(renames.end(),
                 {{"single_blocks.#.modulation.lin", {block + "norm.linear"}},
                  {"single_blocks.#.linear1", {q, k, v, block + "proj_mlp"}, {1, 1, 1, 4}},
                  {"single_blocks.#.linear2", {block + "proj_out"}},
                  {"single_blocks.#.processor.qkv_lora", {q, k, v}},
                  {"single_blocks.#.processor.proj_lora", {block + "proj_out"}}});
  add_norm(renames, "single_blocks.#.norm.query_norm", block + "attn.norm_q");
  add_norm(renames, "single_blocks.#.norm.key_norm", block + "attn.norm_k");
}

}  // namespace

NameTable name_table(const Settings& /*config*/) {
  Renames renames = {{"img_in", {"x_embedder"}},
                     {"txt_in", {"context_embedder"}},
                     {"final_layer.linear", {"proj_out"}},
                     // The publisher puts the shift first, and diffusers the scale.
                     {.stored = "final_layer.adaLN_modulation.1",
                      .own = {"norm_out.linear"},
                      .swaps_halves = true}};
  add_embedder(renames, "time_in", "timestep_embedder");
  add_embedder(renames, "vector_in", "text_embedder");
  add_embedder(renames, "guidance_in", "guidance_embedder");
  add_stream(renames, "img", 1,
             {"norm1", {"to_q", "to_k", "to_v"}, "norm_q", "norm_k", "to_out.0", "ff"});
  add_stream(renames, "txt", 2,
             {"norm1_context",
              {"add_q_proj", "add_k_proj", "add_v_proj"},
              "norm_added_q",
              "norm_added_k",
              "to_add_out",
              "ff_context"});
  add_single_blocks(renames);
  return {renames};
}

}  // namespace weft::flux
