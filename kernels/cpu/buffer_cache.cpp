#include "kernels/cpu/buffer_cache.h"

#include <algorithm>

namespace weft::cpu {

constexpr size_t kIdleLimit = size_t{512} << 20;  // enforced only when the cache has to grow

void* BufferCache::take(size_t bytes) {
  const auto fit = std::ranges::find_if(idle_, [&](const Buffer& each) {
    return each.bytes >= bytes && each.bytes <= bytes + bytes / 4;
  });
  Buffer buffer{};
  if (fit != idle_.end()) {
    buffer = *fit;
    idle_.erase(fit);
  } else {
    shrink_idle_to(kIdleLimit);
    buffer = {map(bytes), bytes};
  }
  lent_.emplace(buffer.data, buffer.bytes);
  return buffer.data;
}

bool BufferCache::give_back(void* data) {
  const auto lent = lent_.extract(data);
  if (lent) {
    idle_.push_front({data, lent.mapped()});
  }
  return !lent.empty();
}

void BufferCache::shrink_idle_to(size_t limit) {
  size_t kept = 0;
  idle_.remove_if([&](const Buffer& each) {
    const bool keep = kept + each.bytes <= limit;
    if (keep) {
      kept += each.bytes;
    } else {
      unmap(each.data, each.bytes);
    }
    return !keep;
  });
}

}  // namespace weft::cpu
