#include "weft/attention_backend.h"

#include <ATen/ops/cat.h>

#include <algorithm>

namespace weft {

Tensor AttentionBackend::attend_in_windows(const AttentionInputs& inputs,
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
          .flatten(1, 2);
    };
    const Tensor attended = attend({as_more_heads(inputs.query), as_more_heads(inputs.key),
                                    as_more_heads(inputs.value), inputs.scale, inputs.causal});
    results.push_back(attended.unflatten(1, {count, -1}).transpose(0, 1).flatten(0, 1));
    first += count * length;
    window += count;
  }
  return at::cat(results);
}

}  // namespace weft
