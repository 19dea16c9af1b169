#include "kernels/cpu/buffer_pool.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <list>
#include <mutex>
#include <unordered_map>

#include "weft/error.h"

namespace weft::cpu {
namespace {

constexpr size_t kSmallestPooled = size_t{128} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kIdleLimit = size_t{512} << 20;  // enforced only when the pool has to grow

class BufferPool : public c10::Allocator {
 public:
  /// Never destroyed, because tensors may outlive static objects.
  static BufferPool& instance() {
    static auto* pool = new BufferPool;
    return *pool;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* data = bytes < kSmallestPooled ? allocate_small(bytes) : take(bytes);
    return {data, data, &release, at::kCPU};
  }
  // oneDNN's operators allocate through the raw interface, which has one deleter for all sizes.
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  void release_idle() {
    const std::lock_guard lock(mutex_);
    shrink_idle_to(0);
  }

 private:
  struct Buffer {
    void* data;
    size_t bytes;
  };

  static void* allocate_small(size_t bytes) {
    return c10::GetDefaultCPUAllocator()->raw_allocate(bytes);
  }

  static void release(void* data) {
    BufferPool& pool = instance();
    const std::lock_guard lock(pool.mutex_);
    if (const auto lent = pool.lent_.extract(data)) {
      pool.idle_.push_front({data, lent.mapped()});
    } else {
      c10::GetDefaultCPUAllocator()->raw_deallocate(data);
    }
  }

  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto fit = std::ranges::find_if(idle_, [&](const Buffer& each) {
      return each.bytes >= bytes && each.bytes <= bytes + bytes / 4;
    });
    Buffer buffer{};
    if (fit != idle_.end()) {
      buffer = *fit;
      idle_.erase(fit);
    } else {
      shrink_idle_to(kIdleLimit);
      buffer = map(bytes);
    }
    lent_.emplace(buffer.data, buffer.bytes);
    return buffer.data;
  }

  static Buffer map(size_t bytes) {
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
      throw std::runtime_error(concat("out of memory: could not allocate ", bytes >> 20, " MiB"));
    }
    if (bytes >= kHugePage) {
      madvise(data, bytes, MADV_HUGEPAGE);
    }
    return {data, bytes};
  }

  /// Keeps the most recently used buffers that fit the limit.
  void shrink_idle_to(size_t limit) {
    size_t kept = 0;
    idle_.remove_if([&](const Buffer& each) {
      const bool keep = kept + each.bytes <= limit;
      if (keep) {
        kept += each.bytes;
      } else {
        munmap(each.data, each.bytes);
      }
      return !keep;
    });
  }

  std::mutex mutex_;
  std::list<Buffer> idle_;
  std::unordered_map<void*, size_t> lent_;
};

}  // namespace

void pool_buffers() { c10::SetCPUAllocator(&BufferPool::instance(), /*priority=*/1); }

void release_idle_buffers() { BufferPool::instance().release_idle(); }

}  // namespace weft::cpu
