#include "single_block.h"

namespace weft::flux {

SingleBlock::SingleBlock(const Weights& weights, const Config& config)
    : modulation_(weights / "norm.linear", config.width, 3 * config.width),
      norm_(weights, kNormEps, Feeds::linears),
      qkv_(Linear::fused(weights / "attn", {"to_q", "to_k", "to_v"}, config.width, config.width)),
      qk_norm_(weights / "attn.norm_q", weights / "attn.norm_k", config.head_size, kNormEps),
      attention_(weights, {config.head_size}),
      mlp_in_(weights / "proj_mlp", config.width, 4 * config.width, Activation::gelu_tanh),
      out_(Linear::segmented(weights / "proj_out", {config.width, 4 * config.width},
                             config.width)) {}

Tensor SingleBlock::modulations(const Tensor& conditions) const {
  return modulation_(conditions).unflatten(1, {3, -1});
}

void SingleBlock::operator()(Tokens& tokens, const Tensor& modulations,
                             const TokenLayout& layout) const {
  const Modulation modulation = Modulation::nth(modulations, 0);
  const Tensor x = join_rows(tokens.context, tokens.main);
  const Tensor normed = norm_(x, modulation);
  const auto project = [&](int64_t first, int64_t last) {
    return qk_norm_(qkv_(normed.slice(0, first, last)), layout.rotation.slice(0, first, last));
  };
  const Tensor attended = attention_(project, layout);
  out_.add_to(x, {attended, mlp_in_(normed)}, modulation.gate);

  const int64_t text_tokens = tokens.context.size(0);
  tokens.context = x.slice(0, 0, text_tokens);
  tokens.main = x.slice(0, text_tokens);
}

}  // namespace weft::flux
