#pragma once

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <optional>

#include "kernels/cpu/vector_math.h"
#include "kernels/tensor_format.h"

namespace weft::cpu {

/// A matrix whose rows are contiguous, as the vector loops see it.
inline Rows rows_of(const Tensor& x) {
  TORCH_CHECK(x.dim() == 2 && (x.stride(1) == 1 || x.size(1) == 1), "expected contiguous rows");
  return {x.data_ptr(), format_of(x), x.size(0), x.size(1), x.stride(0)};
}

/// A vector as contiguous float32, which may be absent.
class Floats {
 public:
  explicit Floats(const Tensor& x) : values_(x.defined() ? x.to(at::kFloat).contiguous() : x) {}
  /// For values that may lie in a mapped file.
  static Floats copy_of(const Tensor& x) { return Floats(x.defined() ? x.clone() : x); }

  const float* from(int64_t index = 0) const {
    return values_.defined() ? values_.const_data_ptr<float>() + index : nullptr;
  }

 private:
  Tensor values_;
};

/// A worker's own uninitialised block.
class Scratch : public Rows {
 public:
  Scratch(Format kind, int64_t rows, int64_t columns)
      : Rows{nullptr, kind, rows, columns, columns},
        memory_(c10::GetCPUAllocator()->allocate(rows * columns * bytes_of(kind))) {
    data = memory_.get();
  }

 private:
  c10::DataPtr memory_;
};

class TaskQueue {
 public:
  explicit TaskQueue(int64_t count) : count_(count) {}
  std::optional<int64_t> take() {
    const int64_t task = next_++;
    return task < count_ ? std::optional(task) : std::nullopt;
  }

 private:
  int64_t count_;
  std::atomic<int64_t> next_ = 0;
};

/// Runs `work(queue)` on each thread. Threads take tasks as they come, so a slow one delays none.
template <class Work>
void run_workers(int64_t tasks, const Work& work) {
  TaskQueue queue(tasks);
  at::parallel_for(0, std::min<int64_t>(tasks, at::get_num_threads()), 1,
                   [&](int64_t /*first*/, int64_t /*last*/) { work(queue); });
}

}  // namespace weft::cpu
