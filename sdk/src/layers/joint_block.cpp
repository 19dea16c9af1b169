#include "weft/layers/joint_block.h"

#include <ATen/ops/cat.h>

#include <algorithm>

namespace weft {

JointBlock::JointBlock(const Weights& weights, const Shape& shape)
    : text_{.modulation{weights / shape.text.modulation, shape.width, 6 * shape.width},
            .qkv = Linear::fused(weights / "attn", {"add_q_proj", "add_k_proj", "add_v_proj"},
                                 shape.width, shape.width),
            .qk_norm{weights / "attn.norm_added_q", weights / "attn.norm_added_k", shape.head_size,
                     shape.eps},
            .attention_out{weights / "attn.to_add_out", shape.width, shape.width},
            .mlp{weights / shape.text.mlp, shape.width, 4 * shape.width}},
      image_{.modulation{weights / shape.image.modulation, shape.width, 6 * shape.width},
             .qkv = Linear::fused(weights / "attn", {"to_q", "to_k", "to_v"}, shape.width,
                                  shape.width),
             .qk_norm{weights / "attn.norm_q", weights / "attn.norm_k", shape.head_size, shape.eps},
             .attention_out{weights / "attn.to_out.0", shape.width, shape.width},
             .mlp{weights / shape.image.mlp, shape.width, 4 * shape.width}},
      norm_(weights, shape.eps, Feeds::linears),
      attention_(weights, {shape.head_size}) {}

Tensor JointBlock::modulations(const Tensor& conditions) const {
  return at::cat({text_.modulation(conditions), image_.modulation(conditions)}, 1)
      .unflatten(1, {12, -1});
}

void JointBlock::operator()(Tokens& tokens, const Tensor& modulations,
                            const TokenLayout& layout) const {
  const int64_t text_tokens = tokens.context.size(0);
  const TokenRuns text_runs;

  const auto project = [&](int64_t first, int64_t last) {
    const auto normed = [&](const Tensor& x, int64_t index, const TokenRuns& runs, int64_t start) {
      const int64_t from = std::clamp<int64_t>(first - start, 0, x.size(0));
      const int64_t to = std::clamp<int64_t>(last - start, 0, x.size(0));
      return norm_(x.slice(0, from, to), Modulations(modulations, index, runs.part(from, to)));
    };
    const Tensor text = text_.qkv(normed(tokens.context, 0, text_runs, 0));
    Tensor qkv = image_.qkv.after(text, normed(tokens.main, 2, layout.runs, text_tokens));
    const Tensor rotation = layout.rotation.slice(0, first, last);
    const int64_t border = text.size(0);
    text_.qk_norm(qkv.slice(0, 0, border), rotation.slice(0, 0, border));
    image_.qk_norm(qkv.slice(0, border), rotation.slice(0, border));
    return qkv;
  };
  const auto update = [&](const Stream& stream, const Tensor& x, int64_t index,
                          const TokenRuns& runs, const Tensor& attended) {
    stream.attention_out.add_gated(x, attended, Modulations(modulations, index, runs));
    const Modulations mlp(modulations, index + 1, runs);
    stream.mlp.add_to(x, norm_(x, mlp), mlp);
  };

  const Tensor attended = attention_(project, layout);
  update(text_, tokens.context, 0, text_runs, attended.slice(0, 0, text_tokens));
  update(image_, tokens.main, 2, layout.runs, attended.slice(0, text_tokens));
}

}  // namespace weft
