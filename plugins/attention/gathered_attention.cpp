#include "gathered_attention.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

namespace weft::attention {
namespace {

constexpr int64_t kGatheredValues = 1 << 28;  // of keys, at once

/// cuDNN builds a plan for each new shape, and here the shapes follow the data.
class WithoutCudnn {
 public:
  WithoutCudnn() { at::globalContext().setSDPUseCuDNN(false); }
  ~WithoutCudnn() { at::globalContext().setSDPUseCuDNN(before_); }
  WithoutCudnn(const WithoutCudnn&) = delete;
  WithoutCudnn& operator=(const WithoutCudnn&) = delete;

 private:
  bool before_ = at::globalContext().userEnabledCuDNNSDP();
};

/// blocks: [query blocks, count]. Returns their tokens, and those from `rest` up to `keys`.
Tensor tokens_of(const Tensor& blocks, int64_t block, int64_t rest, int64_t keys) {
  const Tensor chosen = blocks.unsqueeze(2) * block + at::arange(block, blocks.options());
  return at::cat(
      {chosen.flatten(1), at::arange(rest, keys, blocks.options()).expand({blocks.size(0), -1})},
      1);
}

}  // namespace

Tensor gathered_attention(const AttentionBackend& dense, const AttentionInputs& inputs,
                          const Tensor& kept, int64_t query_block, int64_t key_block) {
  const WithoutCudnn any_shape;
  const int64_t keys = inputs.key.size(0);
  const int64_t blocks = kept.size(1);
  const auto by_block = [&](const Tensor& x, int64_t head) {
    return x.select(1, head).narrow(0, 0, blocks * query_block).unflatten(0, {blocks, query_block});
  };
  Tensor result = at::empty(inputs.query.sizes(), inputs.query.options());
  const Tensor kept_first = kept.to(at::kInt).argsort(/*stable=*/true, 2, /*descending=*/true);
  const auto [sorted_counts, order] = kept.sum(2).sort(1);
  const Tensor counts = sorted_counts.cpu().contiguous();
  const int64_t most_blocks = std::max<int64_t>(kGatheredValues / (keys * inputs.key.size(2)), 1);

  for (int64_t head = 0; head < kept.size(0); ++head) {
    const int64_t* count = counts[head].const_data_ptr<int64_t>();
    // Query blocks that keep as many key blocks run together, in the place of heads.
    for (int64_t first = 0, last = 0; first < blocks; first = last) {
      last = std::min(std::upper_bound(count, count + blocks, count[first]) - count,
                      first + most_blocks);
      const Tensor own = order[head].slice(0, first, last);
      const Tensor tokens =
          tokens_of(kept_first[head].index_select(0, own).narrow(1, 0, count[first]), key_block,
                    kept.size(2) * key_block, keys);
      const auto gather = [&](const Tensor& x) {
        return x.select(1, head)
            .index_select(0, tokens.flatten())
            .unflatten(0, tokens.sizes())
            .transpose(0, 1);
      };
      const Tensor queries = by_block(inputs.query, head).index_select(0, own).transpose(0, 1);
      const Tensor attended =
          dense.attend({queries, gather(inputs.key), gather(inputs.value), inputs.scale});
      by_block(result, head).index_copy_(0, own, attended.transpose(0, 1));
    }
  }
  if (const Tensor rest = inputs.query.slice(0, blocks * query_block); rest.size(0) > 0) {
    result.slice(0, blocks * query_block)
        .copy_(dense.attend({rest, inputs.key, inputs.value, inputs.scale}));
  }
  return result;
}

}  // namespace weft::attention
