#include "weft/layers/attention.h"

#include <cmath>

namespace weft {

Attention::Attention(const Weights& weights, AttentionKind kind, std::optional<double> scale)
    : backend_(weights.loader().attention(kind)),
      kind_(kind),
      scale_(scale.value_or(1 / std::sqrt(kind.head_size))) {}

Tensor Attention::operator()(const Tensor& qkv, const Sequence& sequence) const {
  return sequence.attend(*backend_, split_heads(qkv, kind_.head_size), scale_).flatten(1);
}

Tensor Attention::operator()(const Projection& qkv, int64_t tokens,
                             const Sequence& sequence) const {
  const auto project = [&](int64_t first, int64_t last) {
    return split_heads(qkv(first, last), kind_.head_size);
  };
  return sequence.project_and_attend(*backend_, tokens, project, scale_).flatten(1);
}

Tensor Attention::operator()(const Tensor& qkv, const Tensor& bias) const {
  const auto parts = split_heads(qkv, kind_.head_size).unbind(1);
  return backend_->attend({parts[0], parts[1], parts[2], scale_, kind_.causal, bias}).flatten(1);
}

AttentionInputs Attention::by_head(const Tensor& query, const Tensor& key,
                                   const Tensor& value) const {
  const auto heads = [&](const Tensor& x) {
    TORCH_CHECK(query.size(1) % x.size(1) == 0, "the query heads do not make whole groups");
    const int64_t group = query.size(1) / x.size(1);
    const Tensor own = x.unflatten(1, {-1, 1, kind_.head_size});
    return own.expand({-1, -1, group, -1}).flatten(1, 2);
  };
  return {heads(query), heads(key), heads(value), scale_, kind_.causal};
}

Tensor Attention::operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                             int64_t padding) const {
  if (query.numel() == 0) {
    return query;
  }
  AttentionInputs inputs = by_head(query, key, value);
  inputs.padding = padding;
  return backend_->attend(inputs).flatten(1);
}

Tensor Attention::in_windows(const Tensor& query, const Tensor& key, const Tensor& value,
                             std::span<const int64_t> lengths) const {
  return backend_->attend_in_windows(by_head(query, key, value), lengths).flatten(1);
}

Tensor split_heads(const Tensor& qkv, int64_t head_size) {
  return qkv.view({qkv.size(0), 3, qkv.size(1) / (3 * head_size), head_size});
}

}  // namespace weft
