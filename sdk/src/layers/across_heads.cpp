#include "weft/layers/across_heads.h"

#include <ATen/ops/stack.h>

namespace weft {

AcrossHeadsNorm::AcrossHeadsNorm(const Weights& weights, const std::vector<std::string>& names,
                                 int64_t others, int64_t width, double eps)
    : ops_(&weights.loader().ops()),
      segments_(std::ssize(names) + others),
      width_(width),
      eps_(eps) {
  std::vector<Tensor> gains;
  for (const std::string& name : names) {
    const Weights norm = weights / name;
    share_ = weights.loader().channels(norm.path(), width);
    gains.push_back(norm.parameter("weight", {width}).narrow(0, share_.first, share_.count));
  }
  gains_ = at::stack(gains);
}

void AcrossHeadsNorm::operator()(const Tensor& x, const Tensor& rotation) const {
  TORCH_CHECK(x.size(1) == segments_ * share_.count,
              "a norm across heads is not split as its projection is");
  if (x.size(0) == 0) {
    return;
  }
  const Tensor parts = x.narrow(1, 0, gains_.numel()).unflatten(1, gains_.sizes());
  const Tensor squares = share_.sum(ops_->sum_squares(parts));
  const bool spans_heads = rotation.defined() && rotation.size(1) == width_;
  ops_->scale_and_rotate(
      parts, squares.div_(width_).add_(eps_).rsqrt_(), gains_,
      spans_heads ? rotation.narrow(1, share_.first, share_.count).contiguous() : rotation);
}

SelfAttention::SelfAttention(const Weights& weights, const HeadsShape& shape)
    : qkv_(Linear::fused(weights, {"to_q", "to_k", "to_v"}, shape.width, shape.width)),
      qk_norm_(weights, {"norm_q", "norm_k"}, 1, shape.width, shape.eps),
      attention_(weights, {shape.head_size}),
      out_(weights / "to_out.0", shape.width, shape.width) {}

void SelfAttention::add_to(const Tensor& residual, const Tensor& x, const TokenLayout& layout,
                           const Modulations& gates) const {
  const auto project = [&](int64_t first, int64_t last) {
    Tensor qkv = qkv_(x.slice(0, first, last));
    qk_norm_(qkv, layout.rotation.slice(0, first, last));
    return qkv;
  };
  out_.add_gated(residual, attention_(project, layout), gates);
}

KeyProjection::KeyProjection(const Weights& weights, const Names& names, const HeadsShape& shape)
    : key_value_(Linear::fused(weights, {names.key, names.value}, shape.width, shape.width)),
      key_norm_(weights, {names.norm}, 1, shape.width, shape.eps) {}

FixedKeys KeyProjection::operator()(const Tensor& context, int64_t padding) const {
  const Tensor both = key_value_(context);
  key_norm_(both);
  const auto halves = both.chunk(2, 1);
  return {halves[0], halves[1], padding};
}

CrossAttention::CrossAttention(const Weights& weights, const HeadsShape& shape, Padded padded)
    : query_(weights / "to_q", shape.width, shape.width),
      query_norm_(weights, {"norm_q"}, 0, shape.width, shape.eps),
      attention_(weights,
                 {.head_size = shape.head_size, .cross = true, .padded = padded == Padded::yes}),
      out_(weights / "to_out.0", shape.width, shape.width) {}

void CrossAttention::add_to(const Tensor& residual, const Tensor& x,
                            std::span<const FixedKeys> contexts) const {
  const Tensor query = query_(x);
  query_norm_(query);
  Tensor sum;
  for (const auto& [keys, values, padding] : contexts) {
    TORCH_CHECK(query.size(1) == keys.size(1),
                "cross-attention's queries and keys are not split alike");
    const Tensor attended = attention_(query, keys, values, padding);
    sum = sum.defined() ? sum.add_(attended) : attended;
  }
  out_.add_to(residual, {sum});
}

}  // namespace weft
