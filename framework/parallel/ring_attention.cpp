#include "framework/parallel/ring_attention.h"

#include <ATen/ops/cat.h>

namespace weft {
namespace {

/// One softmax over keys that come in blocks.
class RunningAttention {
 public:
  RunningAttention(const AttentionBackend& backend, Tensor query, double scale)
      : backend_(&backend), query_(std::move(query)), scale_(scale) {}

  /// block: [keys, 2, heads, head size].
  void add(const Tensor& block) {
    if (query_.numel() == 0 || block.numel() == 0) {
      return;
    }
    const auto part = backend_->attend_partly(inputs(block));
    if (!part) {
      held_.push_back(block);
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
    return backend_->attend(inputs(at::cat(held_)));
  }

 private:
  AttentionInputs inputs(const Tensor& block) const {
    return {query_, block.select(1, 0), block.select(1, 1), scale_};
  }

  const AttentionBackend* backend_;
  Tensor query_;
  double scale_;
  PartialAttention merged_;   // in float32
  std::vector<Tensor> held_;  // for a backend that gives no log sums
};

}  // namespace

Tensor attend_around_ring(const Group& ring, const std::vector<int64_t>& lengths,
                          const AttentionBackend& backend, const Tensor& qkv, double scale) {
  const Tensor query = qkv.select(1, 0);
  const int64_t size = ring.size();
  if (size == 1) {
    return query.numel() == 0 ? query
                              : backend.attend({query, qkv.select(1, 1), qkv.select(1, 2), scale});
  }
  const auto behind = [&](int64_t places) { return (ring.rank() + size - places) % size; };
  RunningAttention attention(backend, query, scale);
  Tensor block = qkv.narrow(1, 1, 2);
  for (int64_t turn = 1; turn < size; ++turn) {
    std::vector<Tensor> outgoing(size);
    outgoing[behind(size - 1)] = block;
    std::vector<Shape> incoming(size, shape_with(block, 0, 0));
    incoming[behind(1)][0] = lengths[behind(turn)];
    Transfer next = ring.send(outgoing, std::move(incoming), block);
    attention.add(block);
    block = next.joined(0);
  }
  attention.add(block);
  return attention.result();
}

}  // namespace weft
