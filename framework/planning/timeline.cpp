#include "framework/planning/timeline.h"

#include <c10/core/Allocator.h>
#include <sys/mman.h>

#include "kernels/cpu/buffer_cache.h"

namespace weft {

/// Counts bytes. On a CPU idle buffers count too, as long as the real cache would keep them.
class Timeline::Memory : public cpu::BufferCache {
 public:
  explicit Memory(bool keeps_idle) : keeps_idle_(keeps_idle) {}

  void* allocate(size_t bytes) {
    return keeps_idle_ && bytes >= kSmallest ? take(bytes) : map(bytes);
  }
  void release(void* token, size_t bytes) {
    if (!give_back(token)) {
      unmap(token, bytes);
    }
  }
  size_t peak() const { return peak_; }

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override { shrink_idle_to(0); }

 private:
  void* map(size_t bytes) final {
    peak_ = std::max(peak_, held_ += bytes);
    return new char;  // an address that no other buffer has
  }
  void unmap(void* token, size_t bytes) final {
    held_ -= bytes;
    delete static_cast<char*>(token);
  }

  bool keeps_idle_;
  size_t held_ = 0;
  size_t peak_ = 0;
};

class Timeline::Allocator : public c10::Allocator {
 public:
  /// Never destroyed, because tensors keep its address.
  static Allocator& instance() {
    static auto* allocator = new Allocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    if (timeline == nullptr || bytes == 0) {
      return {nullptr, at::kMeta};
    }
    timeline->stream(2 * bytes);
    return {scratch_, new Loan{timeline->memory_, timeline->memory_->allocate(bytes), bytes},
            &release, at::kMeta};
  }
  void copy_data(void* /*to*/, const void* /*from*/, size_t /*bytes*/) const override {}

  static inline thread_local Timeline* timeline = nullptr;  // engines may plan side by side

 private:
  struct Loan {
    std::shared_ptr<Memory> memory;
    void* token;
    size_t bytes;
  };

  static void release(void* context) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(context));
    loan->memory->release(loan->token, loan->bytes);
  }

  // A plugin's own loop over a tensor must not crash. All share these pages, made on first use.
  void* scratch_ = mmap(nullptr, size_t{1} << 37, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
};

Timeline::Timeline(const Hardware& hardware)
    : hardware_(&hardware), memory_(std::make_shared<Memory>(hardware.is_cpu)) {
  c10::SetAllocator(at::kMeta, &Allocator::instance(), /*priority=*/1);
  Allocator::timeline = this;
}

Timeline::~Timeline() { Allocator::timeline = nullptr; }

void Timeline::stream(size_t bytes) {
  now_ +=
      std::max(hardware_->launch, static_cast<double>(bytes) / (hardware_->memory_rate * share_));
}

Tensor Timeline::compute(double operations, double rate, int64_t tiles, size_t bytes,
                         const std::function<Tensor()>& allocate) {
  const double start = now_;
  Tensor result = allocate();
  now_ = start;
  operations_ += operations;
  if (tiles > 0) {
    stream(bytes);
    const int64_t width = hardware_->multiprocessors;
    const int64_t slots = round_up(tiles, width);
    now_ = std::max(now_, start + operations / (rate * share_) * static_cast<double>(slots) /
                                      static_cast<double>(tiles));
  }
  return result;
}

double Timeline::transfer(double bytes_in_machine, double bytes_beyond) {
  const double within = bytes_in_machine / hardware_->link_rate;
  links_free_ = std::max(now_, links_free_) + hardware_->latency +
                std::max(within, bytes_beyond / hardware_->network_rate);
  if (hardware_->is_cpu) {
    wait_until(now_ + within);  // the cores that would compute meanwhile do the copying
  }
  return links_free_;
}

void Timeline::wait_until(double time) {
  waited_ += std::max(time - now_, 0.0);
  now_ = std::max(now_, time);
}

int64_t Timeline::peak_bytes() const { return static_cast<int64_t>(memory_->peak()); }

void Timeline::release_buffers() { memory_->shrink_idle_to(0); }

}  // namespace weft
