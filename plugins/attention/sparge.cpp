#include "sparge.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "gathered_attention.h"
#include "weft/request_keys.h"

namespace weft::attention {
namespace {

// Gathering a block's keys costs a GPU as much as attending some hundreds of queries to them.
constexpr int64_t kGatheredQueryBlock = 768;
constexpr int64_t kGatheredKeyBlock = 64;

/// Tokens in an order that no mesh changes: the main ones, and then the context's.
class MainFirst {
 public:
  MainFirst(int64_t tokens, const std::vector<Range>& context) {
    int64_t next = 0;
    for (const Range& range : context) {
      main_.push_back(range.first - next);
      context_.push_back(range.last - range.first);
      next = range.last;
    }
    main_.push_back(tokens - next);
  }

  Tensor sorted(const Tensor& x) const {
    std::vector<Tensor> parts(main_.size() + context_.size());
    int64_t next = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t length = (i % 2 == 0 ? main_ : context_)[i / 2];
      parts[place_of(i)] = x.narrow(0, std::exchange(next, next + length), length);
    }
    return context_.empty() ? x : at::cat(parts);
  }

  Tensor restored(const Tensor& sorted) const {
    std::vector<int64_t> lengths = main_;
    lengths.insert(lengths.end(), context_.begin(), context_.end());
    const std::vector<Tensor> parts = sorted.split_with_sizes(lengths);
    std::vector<Tensor> in_turns(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      in_turns[i] = parts[place_of(i)];
    }
    return context_.empty() ? sorted : at::cat(in_turns);
  }

  /// The whole blocks among the main tokens.
  Tensor blocks(const Tensor& sorted, int64_t size) const {
    const int64_t count = c10::sum_integers(main_) / size;
    return sorted.narrow(0, 0, count * size).unflatten(0, {count, size});
  }

 private:
  size_t place_of(size_t part) const { return part / 2 + (part % 2 == 0 ? 0 : main_.size()); }

  // The lengths of their stretches, which take turns.
  std::vector<int64_t> main_;
  std::vector<int64_t> context_;
};

struct Pooled {
  Tensor means;       // [heads, blocks, head size]
  Tensor similarity;  // [heads, blocks]: the mean's share of its tokens' squared length, over the
                      // head's average
};

Pooled pool(const Tensor& blocks) {
  // A CPU widens what it sums, so it takes what fits its cache.
  constexpr int64_t kValuesInCache = 1 << 18;
  const int64_t at_once =
      blocks.is_cpu() ? divide_up(kValuesInCache, blocks[0].numel()) : blocks.size(0);
  std::vector<Tensor> means;
  std::vector<Tensor> squares;
  for (const Tensor& part : blocks.split(at_once)) {
    const Tensor x = blocks.is_cpu() ? part.to(at::kFloat) : part;
    means.push_back(x.mean(1, /*keepdim=*/false, at::kFloat));
    squares.push_back(
        at::linalg_vector_norm(x, 2, 3, /*keepdim=*/false, at::kFloat).square().mean(1));
  }
  const Tensor all = at::cat(means).transpose(0, 1);
  const Tensor shares = all.square().sum(2) / at::cat(squares).t();
  return {all, shares / shares.mean(1, /*keepdim=*/true)};
}

}  // namespace

Sparge::Sparge(const Settings& parameters, ExactAttention exact)
    : exact_(std::move(exact)),
      topk_(read_share(parameters, "topk", 0.5)),
      min_similarity_(read_share(parameters, "min_similarity", 0.5)) {
  if (topk_ == 0) {
    throw parameters.error("topk", "expected above 0, up to 1, found 0");
  }
}

std::optional<std::string> Sparge::objection(const AttentionKind& kind,
                                             Placement /*placement*/) const {
  if (kind.causal || kind.biased) {
    return "it takes no causal mask or bias";
  }
  if (kind.recorded && exact_.offers.query_block == 0) {
    return "it reads the counts of its blocks back to the host, which model.graphs cannot record";
  }
  return std::nullopt;
}

Tensor Sparge::choose(const Tensor& queries, const Tensor& keys) const {
  const Pooled query = pool(queries);
  const Pooled key = pool(keys);
  const Tensor unlike_keys = (key.similarity < min_similarity_).unsqueeze(1);
  const Tensor scores = query.means.bmm(key.means.mT()).masked_fill_(unlike_keys, -INFINITY);
  const auto count = static_cast<int64_t>(std::ceil(topk_ * static_cast<double>(keys.size(0))));
  const Tensor best = std::get<1>(scores.topk(count, 2, /*largest=*/true, /*sorted=*/false));
  return at::zeros_like(scores, at::kBool).scatter_(2, best, true) | unlike_keys |
         (query.similarity < min_similarity_).unsqueeze(2);
}

Tensor Sparge::attend(const AttentionInputs& inputs) const {
  const bool native = exact_.offers.query_block > 0;
  const int64_t query_block = native ? exact_.offers.query_block : kGatheredQueryBlock;
  const int64_t key_block = native ? exact_.offers.key_block : kGatheredKeyBlock;
  const AttentionBackend& dense = *exact_.backend;
  const MainFirst queries(inputs.query.size(0), inputs.context_queries);
  const MainFirst keys(inputs.key.size(0), inputs.context_keys);
  if (topk_ == 1 || queries.blocks(inputs.query, query_block).size(0) == 0 ||
      keys.blocks(inputs.key, key_block).size(0) == 0) {
    return dense.attend(inputs);
  }

  const AttentionInputs sorted{queries.sorted(inputs.query), keys.sorted(inputs.key),
                               keys.sorted(inputs.value), inputs.scale};
  const Tensor kept =
      choose(queries.blocks(sorted.query, query_block), keys.blocks(sorted.key, key_block));
  if (!native) {
    return queries.restored(gathered_attention(dense, sorted, kept, query_block, key_block));
  }
  const Tensor with_the_rest =
      at::constant_pad_nd(kept,
                          {0, divide_up(inputs.key.size(0), key_block) - kept.size(2), 0,
                           divide_up(inputs.query.size(0), query_block) - kept.size(1)},
                          true);
  return queries.restored(
      dense.attend_cheaply(sorted, {.kept = with_the_rest.contiguous()}).values);
}

}  // namespace weft::attention
