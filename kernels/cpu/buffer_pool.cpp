#include "kernels/cpu/buffer_pool.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <mutex>

#include "kernels/cpu/buffer_cache.h"
#include "weft/error.h"

namespace weft::cpu {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

class BufferPool : public c10::Allocator, private BufferCache {
 public:
  /// Never destroyed, because tensors may outlive static objects.
  static BufferPool& instance() {
    static auto* pool = new BufferPool;
    return *pool;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* data = bytes < kSmallest ? allocate_small(bytes) : allocate_large(bytes);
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
  static void* allocate_small(size_t bytes) {
    return c10::GetDefaultCPUAllocator()->raw_allocate(bytes);
  }

  void* allocate_large(size_t bytes) {
    const std::lock_guard lock(mutex_);
    return take(bytes);
  }

  static void release(void* data) {
    BufferPool& pool = instance();
    const std::lock_guard lock(pool.mutex_);
    if (!pool.give_back(data)) {
      c10::GetDefaultCPUAllocator()->raw_deallocate(data);
    }
  }

  void* map(size_t bytes) override {
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
      throw std::runtime_error(concat("out of memory: could not allocate ", bytes >> 20, " MiB"));
    }
    if (bytes >= kHugePage) {
      madvise(data, bytes, MADV_HUGEPAGE);
    }
    return data;
  }

  void unmap(void* data, size_t bytes) override { munmap(data, bytes); }

  std::mutex mutex_;
};

}  // namespace

void pool_buffers() { c10::SetCPUAllocator(&BufferPool::instance(), /*priority=*/1); }

void release_idle_buffers() { BufferPool::instance().release_idle(); }

}  // namespace weft::cpu
