#pragma once

#include "framework/parallel/group.h"
#include "weft/attention_backend.h"

namespace weft {

/// Tokens that attend, as one rank or several hold them.
struct Stretch {
  int64_t tokens = 0;
  std::vector<Range> context = {};

  void append(const Stretch& next) {
    for (const Range& range : next.context) {
      context.push_back({tokens + range.first, tokens + range.last});
    }
    tokens += next.tokens;
  }
};

/// Attends this rank's queries to the keys of all the ring. Each rank's keys and values travel on
/// to the next while they are attended to. qkv: [by_rank[ring.rank()].tokens, 3, heads, head size],
/// where any rank's tokens, or the heads, may be zero.
Tensor attend_around_ring(const Group& ring, const std::vector<Stretch>& by_rank,
                          const AttentionBackend& backend, const Tensor& qkv, double scale);

}  // namespace weft
