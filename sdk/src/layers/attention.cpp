#include "weft/layers/attention.h"

#include <ATen/ops/cat.h>

#include <algorithm>
#include <cmath>

namespace weft {

Attention::Attention(const Weights& weights, AttentionKind kind, std::optional<double> scale)
    : backend_(weights.loader().attention(kind)),
      kind_(kind),
      scale_(scale.value_or(1 / std::sqrt(kind.head_size))) {}

Tensor Attention::operator()(const Tensor& qkv, const Sequence& sequence) const {
  return sequence.attend(*backend_, split_heads(qkv, kind_.head_size), scale_).flatten(1);
}

Tensor Attention::operator()(const Projection& qkv, const TokenLayout& layout) const {
  const auto by_head = [&](int64_t first, int64_t last) {
    return split_heads(qkv(first, last), kind_.head_size);
  };
  return layout.sequence->project_and_attend(*backend_, layout.rotation.size(0), by_head, scale_)
      .flatten(1);
}

Tensor Attention::operator()(const Tensor& qkv, const Tensor& bias) const {
  const auto parts = split_heads(qkv, kind_.head_size).unbind(1);
  return backend_->attend({parts[0], parts[1], parts[2], scale_, kind_.causal, bias}).flatten(1);
}

Tensor Attention::operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                             int64_t padding) const {
  if (query.numel() == 0) {
    return query;
  }
  const auto heads = [&](const Tensor& x) {
    TORCH_CHECK(query.size(1) % x.size(1) == 0, "the query heads do not make whole groups");
    const int64_t group = query.size(1) / x.size(1);
    const Tensor own = x.unflatten(1, {-1, 1, kind_.head_size});
    return own.expand({-1, -1, group, -1}).flatten(1, 2);
  };
  return backend_
      ->attend({heads(query), heads(key), heads(value), scale_, kind_.causal, {}, padding})
      .flatten(1);
}

Tensor Attention::in_windows(const Tensor& query, const Tensor& key, const Tensor& value,
                             std::span<const int64_t> lengths) const {
  std::vector<Tensor> results;
  int64_t first = 0;
  for (auto window = lengths.begin(); window != lengths.end();) {
    const int64_t length = *window;
    const int64_t count =
        std::find_if(window, lengths.end(), [&](int64_t each) { return each != length; }) - window;
    const auto as_more_heads = [&](const Tensor& x) {
      return x.narrow(0, first, count * length)
          .unflatten(0, {count, length})
          .transpose(0, 1)
          .flatten(1);
    };
    const Tensor attended = (*this)(as_more_heads(query), as_more_heads(key), as_more_heads(value));
    results.push_back(attended.unflatten(1, {count, -1}).transpose(0, 1).flatten(0, 1));
    first += count * length;
    window += count;
  }
  return at::cat(results);
}

Tensor split_heads(const Tensor& qkv, int64_t head_size) {
  return qkv.view({qkv.size(0), 3, qkv.size(1) / (3 * head_size), head_size});
}

}  // namespace weft
