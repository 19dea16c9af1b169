#pragma once

#include "framework/parallel/group.h"
#include "weft/attention_backend.h"

namespace weft {

/// Attends this rank's queries to the keys of all the ring. Each rank's keys and values travel on
/// to the next while they are attended to. qkv: [lengths[ring.rank()], 3, heads, head size], where
/// any of the lengths, or the heads, may be zero.
Tensor attend_around_ring(const Group& ring, const std::vector<int64_t>& lengths,
                          const AttentionBackend& backend, const Tensor& qkv, double scale);

}  // namespace weft
