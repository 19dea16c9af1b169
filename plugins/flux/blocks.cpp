#include "blocks.h"

#include <ATen/ops/cat.h>

namespace weft::flux {
namespace {

/// The `index`th shift, scale and gate among a step's modulations.
Modulation triple(const Tensor& modulations, int64_t index) {
  return {modulations[3 * index], modulations[3 * index + 1], modulations[3 * index + 2]};
}

}  // namespace

DoubleBlock::DoubleBlock(const Weights& weights, const Config& config)
    : text_{.modulation{weights / "norm1_context.linear", config.width, 6 * config.width},
            .qkv = Linear::fused(weights / "attn", {"add_q_proj", "add_k_proj", "add_v_proj"},
                                 config.width, config.width),
            .qk_norm{weights / "attn.norm_added_q", weights / "attn.norm_added_k", config.head_size,
                     kNormEps},
            .attention_out{weights / "attn.to_add_out", config.width, config.width},
            .mlp_in{weights / "ff_context.net.0.proj", config.width, 4 * config.width},
            .mlp_out{weights / "ff_context.net.2", 4 * config.width, config.width}},
      image_{.modulation{weights / "norm1.linear", config.width, 6 * config.width},
             .qkv = Linear::fused(weights / "attn", {"to_q", "to_k", "to_v"}, config.width,
                                  config.width),
             .qk_norm{weights / "attn.norm_q", weights / "attn.norm_k", config.head_size, kNormEps},
             .attention_out{weights / "attn.to_out.0", config.width, config.width},
             .mlp_in{weights / "ff.net.0.proj", config.width, 4 * config.width},
             .mlp_out{weights / "ff.net.2", 4 * config.width, config.width}},
      norm_(weights, kNormEps),
      attention_(weights, {config.head_size}) {}

Tensor DoubleBlock::modulations(const Tensor& conditions) const {
  return at::cat({text_.modulation(conditions), image_.modulation(conditions)}, 1)
      .unflatten(1, {12, -1});
}

void DoubleBlock::operator()(Tokens& tokens, const Tensor& modulations,
                             const Layout& layout) const {
  const auto text_and_image = [&](const Tensor& joint) {
    return joint.split_with_sizes({tokens.context.size(0), tokens.main.size(0)});
  };
  const auto project = [&](const Stream& stream, const Tensor& x, const Modulation& modulation,
                           const Tensor& rotation) {
    return stream.qk_norm(stream.qkv(norm_(x, modulation)), rotation);
  };
  const auto update = [&](const Stream& stream, const Tensor& x, const Tensor& attended,
                          const Modulation& attention, const Modulation& mlp) {
    stream.attention_out.add_to(x, {attended}, attention.gate);
    stream.mlp_out.add_to(x, {stream.mlp_in(norm_(x, mlp), Activation::gelu_tanh)}, mlp.gate);
  };

  const Modulation text = triple(modulations, 0);
  const Modulation image = triple(modulations, 2);
  const auto rotation = text_and_image(layout.rotation);
  const auto attended =
      text_and_image(attention_(join_rows(project(text_, tokens.context, text, rotation[0]),
                                          project(image_, tokens.main, image, rotation[1])),
                                *layout.sequence));
  update(text_, tokens.context, attended[0], text, triple(modulations, 1));
  update(image_, tokens.main, attended[1], image, triple(modulations, 3));
}

SingleBlock::SingleBlock(const Weights& weights, const Config& config)
    : modulation_(weights / "norm.linear", config.width, 3 * config.width),
      norm_(weights, kNormEps),
      qkv_(Linear::fused(weights / "attn", {"to_q", "to_k", "to_v"}, config.width, config.width)),
      qk_norm_(weights / "attn.norm_q", weights / "attn.norm_k", config.head_size, kNormEps),
      attention_(weights, {config.head_size}),
      mlp_in_(weights / "proj_mlp", config.width, 4 * config.width),
      out_(Linear::segmented(weights / "proj_out", {config.width, 4 * config.width},
                             config.width)) {}

Tensor SingleBlock::modulations(const Tensor& conditions) const {
  return modulation_(conditions).unflatten(1, {3, -1});
}

void SingleBlock::operator()(Tokens& tokens, const Tensor& modulations,
                             const Layout& layout) const {
  const Modulation modulation = triple(modulations, 0);
  const Tensor x = join_rows(tokens.context, tokens.main);
  const Tensor normed = norm_(x, modulation);
  const Tensor attended = attention_(qk_norm_(qkv_(normed), layout.rotation), *layout.sequence);
  out_.add_to(x, {attended, mlp_in_(normed, Activation::gelu_tanh)}, modulation.gate);

  const int64_t text_tokens = tokens.context.size(0);
  tokens.context = x.slice(0, 0, text_tokens);
  tokens.main = x.slice(0, text_tokens);
}

}  // namespace weft::flux
