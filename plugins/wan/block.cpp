#include "block.h"

#include <ATen/TensorOperators.h>

namespace weft::wan {

Block::Block(const Weights& weights, const Config& config)
    : modulation_(weights.parameter("scale_shift_table", {1, 6, config.width})),
      norm_(weights, config.eps, Feeds::linears),
      self_attention_(weights / "attn1", config.heads_shape()),
      text_keys_(weights / "attn2", {}, config.heads_shape()),
      cross_attention_(weights / "attn2", config.heads_shape(), Padded::yes),
      mlp_(weights / "ffn", config.width, config.mlp_width) {
  if (config.norms_cross_attention) {
    cross_norm_.emplace(weights / "norm2", config.width, config.eps, Feeds::linears);
  }
  if (config.picture_width > 0) {
    picture_keys_.emplace(weights / "attn2",
                          KeyProjection::Names{"add_k_proj", "add_v_proj", "norm_added_k"},
                          config.heads_shape());
  }
  (weights / "attn2.norm_added_q").leave_unused();  // some files have it, and no model uses it
}

Block::Prepared Block::prepare(const Inputs& inputs) const {
  Prepared prepared{inputs.time, {text_keys_(inputs.text, inputs.padding)}};
  if (picture_keys_) {
    prepared.contexts.push_back((*picture_keys_)(inputs.picture));
  }
  return prepared;
}

void Block::operator()(const Tokens& tokens, const Prepared& prepared,
                       const TokenLayout& layout) const {
  const Tensor& x = tokens.main;
  const Tensor rows = modulation_ + tokens.of_step(prepared.time, layout.runs);
  const Modulations attention(rows, 0, layout.runs);
  const Modulations mlp(rows, 1, layout.runs);
  self_attention_.add_to(x, norm_(x, attention), layout, attention);
  cross_attention_.add_to(x, cross_norm_ ? (*cross_norm_)(x) : x, prepared.contexts);
  mlp_.add_to(x, norm_(x, mlp), mlp);
}

}  // namespace weft::wan
