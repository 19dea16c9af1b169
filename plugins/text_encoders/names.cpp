#include "names.h"

namespace weft::text {
namespace {

using Renames = std::vector<Rename>;

Renames t5_renames(bool gated) {
  const std::string attention = "encoder.block.#.layer.0.SelfAttention";
  const std::string attention_norm = "encoder.block.#.layer.0.layer_norm";
  const std::string mlp = "encoder.block.#.layer.1.DenseReluDense";
  const std::string mlp_norm = "encoder.block.#.layer.1.layer_norm";
  return {// ComfyUI stores the tokenizer too.
          {"spiece_model", {}},
          // llama.cpp's
          {"token_embd", {"shared"}},
          {"enc.blk.#.attn_norm", {attention_norm}},
          {"enc.blk.#.attn_q", {attention + ".q"}},
          {"enc.blk.#.attn_k", {attention + ".k"}},
          {"enc.blk.#.attn_v", {attention + ".v"}},
          {"enc.blk.#.attn_o", {attention + ".o"}},
          {"enc.blk.#.attn_rel_b", {attention + ".relative_attention_bias"}},
          {"enc.blk.#.ffn_norm", {mlp_norm}},
          {"enc.blk.#.ffn_gate", {mlp + ".wi_0"}},
          {"enc.blk.#.ffn_up", {mlp + (gated ? ".wi_1" : ".wi")}},
          {"enc.blk.#.ffn_down", {mlp + ".wo"}},
          {"enc.output_norm", {"encoder.final_layer_norm"}},
          {"dec", {}},
          {"output", {}},
          // Wan's
          {"token_embedding", {"shared"}},
          {"blocks.#.norm1", {attention_norm}},
          {"blocks.#.attn", {attention}},
          {"blocks.#.pos_embedding.embedding", {attention + ".relative_attention_bias"}},
          {"blocks.#.norm2", {mlp_norm}},
          {"blocks.#.ffn.gate.0", {mlp + ".wi_0"}},
          {"blocks.#.ffn.fc1", {mlp + ".wi_1"}},
          {"blocks.#.ffn.fc2", {mlp + ".wo"}},
          {"norm", {"encoder.final_layer_norm"}}};
}

}  // namespace

/// Fine-tuned encoders often come as a whole CLIP.
NameTable clip_names(const Settings& /*config*/) {
  return {
      .renames = {{"text_projection", {}},
                  {"logit_scale", {}},
                  {"vision_model", {}},
                  {"visual_projection", {}}},
      .prefixes = {"text_encoders.clip_l.transformer.", "lora_te1_", "lora_te_", "text_model."}};
}

/// Wan's own file holds the tower under `visual`, beside one for text.
NameTable clip_vision_names(const Settings& /*config*/) {
  const std::string block = "vision_model.encoder.layers.#.";
  const std::string attention = block + "self_attn.";
  return {{{"visual.cls_embedding", {"vision_model.embeddings.class_embedding"}},
           {"visual.pos_embedding", {"vision_model.embeddings.position_embedding.weight"}},
           {"visual.patch_embedding", {"vision_model.embeddings.patch_embedding"}},
           {"visual.pre_norm", {"vision_model.pre_layrnorm"}},
           {"visual.transformer.#.norm1", {block + "layer_norm1"}},
           {"visual.transformer.#.attn.to_qkv",
            {attention + "q_proj", attention + "k_proj", attention + "v_proj"}},
           {"visual.transformer.#.attn.proj", {attention + "out_proj"}},
           {"visual.transformer.#.norm2", {block + "layer_norm2"}},
           {"visual.transformer.#.mlp.0", {block + "mlp.fc1"}},
           {"visual.transformer.#.mlp.2", {block + "mlp.fc2"}},
           {"visual.post_norm", {}},
           {"visual.head", {}},
           {"textual", {}},
           {"log_scale", {}}}};
}

NameTable t5_names(const Settings& config) {
  const auto mlp_kind = config.get<std::string>("feed_forward_proj", "relu");
  return {.renames = t5_renames(mlp_kind.starts_with("gated")),
          .prefixes = {"text_encoders.t5xxl.transformer.", "lora_te2_", "lora_te3_"}};
}

NameTable umt5_names(const Settings& /*config*/) {
  return {.renames = t5_renames(/*gated=*/true),
          .prefixes = {"text_encoders.umt5xxl.transformer.", "lora_te_"}};
}

/// ComfyUI keeps the published names. The others are llama.cpp's.
NameTable qwen2_names(const Settings& /*config*/) {
  const Renames renames = {{"token_embd", {"model.embed_tokens"}},
                           {"blk.#.attn_norm", {"model.layers.#.input_layernorm"}},
                           {"blk.#.attn_q", {"model.layers.#.self_attn.q_proj"}},
                           {"blk.#.attn_k", {"model.layers.#.self_attn.k_proj"}},
                           {"blk.#.attn_v", {"model.layers.#.self_attn.v_proj"}},
                           {"blk.#.attn_output", {"model.layers.#.self_attn.o_proj"}},
                           {"blk.#.ffn_norm", {"model.layers.#.post_attention_layernorm"}},
                           {"blk.#.ffn_gate", {"model.layers.#.mlp.gate_proj"}},
                           {"blk.#.ffn_up", {"model.layers.#.mlp.up_proj"}},
                           {"blk.#.ffn_down", {"model.layers.#.mlp.down_proj"}},
                           {"output_norm", {"model.norm"}},
                           {"output", {}}};
  return {.renames = renames,
          .prefixes = {"text_encoders.qwen25_7b.transformer.", "lora_te_", "model.",
                       "language_model."}};
}

}  // namespace weft::text
