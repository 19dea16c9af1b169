#include "framework/parallel/ring_attention.h"

#include <ATen/ops/cat.h>

namespace weft {
namespace {

/// One softmax over keys that come in blocks.
class RunningAttention {
 public:
  RunningAttention(const AttentionBackend& backend, Tensor query, const Stretch& own, double scale)
      : backend_(&backend), query_(std::move(query)), own_(&own), scale_(scale) {}

  /// block: [keys, 2, heads, head size].
  void add(const Tensor& block, int64_t rank, const Stretch& keys) {
    if (query_.numel() == 0 || block.numel() == 0) {
      return;
    }
    const auto part = backend_->attend_partly(inputs(block, keys));
    if (!part) {
      held_[rank] = {block, keys};
    } else if (!merged_.values.defined()) {
      merged_ = {part->values.to(at::kFloat), part->log_sums};
    } else {
      const Tensor share = part->log_sums.sub(merged_.log_sums).sigmoid_().unsqueeze(2);
      merged_.values.lerp_(part->values.to(at::kFloat), share);
      merged_.log_sums = merged_.log_sums.logaddexp(part->log_sums);
    }
  }

  Tensor result() const {
    if (held_.empty()) {
      return merged_.values.defined() ? merged_.values.type_as(query_) : query_;
    }
    TORCH_CHECK(!merged_.values.defined(), "the attention backend gave log sums only at times");
    std::vector<Tensor> blocks;
    Stretch keys;
    for (const auto& [rank, held] : held_) {
      blocks.push_back(held.first);
      keys.append(held.second);
    }
    return backend_->attend(inputs(at::cat(blocks), keys));
  }

 private:
  AttentionInputs inputs(const Tensor& block, const Stretch& keys) const {
    return {.query = query_,
            .key = block.select(1, 0),
            .value = block.select(1, 1),
            .scale = scale_,
            .context_queries = own_->context,
            .context_keys = keys.context};
  }

  const AttentionBackend* backend_;
  Tensor query_;
  const Stretch* own_;
  double scale_;
  PartialAttention merged_;  // in float32
  std::map<int64_t, std::pair<Tensor, Stretch>>
      held_;  // by rank, for a backend that gives no log sums
};

}  // namespace

Tensor attend_around_ring(const Group& ring, const std::vector<Stretch>& by_rank,
                          const AttentionBackend& backend, const Tensor& qkv, double scale) {
  const Tensor query = qkv.select(1, 0);
  const int64_t size = ring.size();
  const Stretch& own = by_rank[ring.rank()];
  if (size == 1) {
    return query.numel() == 0 ? query
                              : backend.attend({.query = query,
                                                .key = qkv.select(1, 1),
                                                .value = qkv.select(1, 2),
                                                .scale = scale,
                                                .context_queries = own.context,
                                                .context_keys = own.context});
  }
  const auto behind = [&](int64_t places) { return (ring.rank() + size - places) % size; };
  RunningAttention attention(backend, query, own, scale);
  Tensor block = qkv.narrow(1, 1, 2);
  for (int64_t turn = 1; turn < size; ++turn) {
    std::vector<Tensor> outgoing(size);
    outgoing[behind(size - 1)] = block;
    std::vector<Shape> incoming(size, shape_with(block, 0, 0));
    incoming[behind(1)][0] = by_rank[behind(turn)].tokens;
    Transfer next = ring.send(outgoing, std::move(incoming), block);
    attention.add(block, behind(turn - 1), by_rank[behind(turn - 1)]);
    block = next.joined(0);
  }
  attention.add(block, behind(size - 1), by_rank[behind(size - 1)]);
  return attention.result();
}

}  // namespace weft
