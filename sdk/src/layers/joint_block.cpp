#include "weft/layers/joint_block.h"

#include <ATen/ops/cat.h>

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
      norm_(weights, shape.eps),
      attention_(weights, {shape.head_size}) {}

Tensor JointBlock::modulations(const Tensor& conditions) const {
  return at::cat({text_.modulation(conditions), image_.modulation(conditions)}, 1)
      .unflatten(1, {12, -1});
}

void JointBlock::operator()(Tokens& tokens, const Tensor& modulations,
                            const TokenLayout& layout) const {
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
    stream.mlp.add_to(x, norm_(x, mlp), mlp.gate);
  };

  const Modulation text = Modulation::nth(modulations, 0);
  const Modulation image = Modulation::nth(modulations, 2);
  const auto rotation = text_and_image(layout.rotation);
  const auto attended =
      text_and_image(attention_(join_rows(project(text_, tokens.context, text, rotation[0]),
                                          project(image_, tokens.main, image, rotation[1])),
                                *layout.sequence));
  update(text_, tokens.context, attended[0], text, Modulation::nth(modulations, 1));
  update(image_, tokens.main, attended[1], image, Modulation::nth(modulations, 3));
}

}  // namespace weft
