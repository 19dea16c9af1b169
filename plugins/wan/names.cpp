#include "names.h"

namespace weft::wan {
namespace {

using Renames = std::vector<Rename>;

void add_attention(Renames& renames, const std::string& stored, const std::string& own) {
  renames.insert(renames.end(), {{stored + ".k_img", {own + ".add_k_proj"}},
                                 {stored + ".v_img", {own + ".add_v_proj"}},
                                 {stored + ".norm_k_img", {own + ".norm_added_k"}},
                                 {stored + ".q", {own + ".to_q"}},
                                 {stored + ".k", {own + ".to_k"}},
                                 {stored + ".v", {own + ".to_v"}},
                                 {stored + ".o", {own + ".to_out.0"}},
                                 {stored, {own}}});
}

void add_blocks(Renames& renames, const std::string& block) {
  add_attention(renames, block + ".self_attn", block + ".attn1");
  add_attention(renames, block + ".cross_attn", block + ".attn2");
  renames.insert(renames.end(), {{block + ".modulation", {block + ".scale_shift_table"}},
                                 {block + ".norm3", {block + ".norm2"}},
                                 {block + ".ffn.0", {block + ".ffn.net.0.proj"}},
                                 {block + ".ffn.2", {block + ".ffn.net.2"}}});
}

}  // namespace

NameTable name_table(const Settings& /*config*/) {
  Renames renames = {{"text_embedding.0", {"condition_embedder.text_embedder.linear_1"}},
                     {"text_embedding.2", {"condition_embedder.text_embedder.linear_2"}},
                     {"time_embedding.0", {"condition_embedder.time_embedder.linear_1"}},
                     {"time_embedding.2", {"condition_embedder.time_embedder.linear_2"}},
                     {"time_projection.1", {"condition_embedder.time_proj"}},
                     {"img_emb.emb_pos", {"condition_embedder.image_embedder.pos_embed"}},
                     {"img_emb.proj.0", {"condition_embedder.image_embedder.norm1"}},
                     {"img_emb.proj.1", {"condition_embedder.image_embedder.ff.net.0.proj"}},
                     {"img_emb.proj.3", {"condition_embedder.image_embedder.ff.net.2"}},
                     {"img_emb.proj.4", {"condition_embedder.image_embedder.norm2"}},
                     {"vace_blocks.#.before_proj", {"vace_blocks.#.proj_in"}},
                     {"vace_blocks.#.after_proj", {"vace_blocks.#.proj_out"}},
                     {"head.modulation", {"scale_shift_table"}},
                     {"head.head", {"proj_out"}},
                     {"model_type", {}}};  // a label in some repacked files
  add_blocks(renames, "blocks.#");
  add_blocks(renames, "vace_blocks.#");
  return {renames};
}

}  // namespace weft::wan
