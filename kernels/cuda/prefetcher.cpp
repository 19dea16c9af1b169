#include "kernels/cuda/prefetcher.h"

#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>

namespace weft::cuda {

Arrival Prefetcher::fetch(const Ops& ops, const Tensor& source, at::Device device) {
  // The host runs ahead of the GPU, and each copy that it has queued holds memory on both.
  constexpr size_t kMostQueued = 24;
  if (recent_.size() == kMostQueued) {
    recent_.front()->synchronize();
    recent_.pop_front();
  }
  if (!stream_) {
    stream_ = c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device.index());
  }
  // The buffer may just have been freed by kernels that are still queued.
  const Tensor target = at::empty(source.sizes(), source.options().device(device));
  at::cuda::CUDAEvent is_free;
  is_free.record();
  is_free.block(*stream_);

  const auto done = recent_.emplace_back(std::make_shared<at::cuda::CUDAEvent>());
  {
    const c10::cuda::CUDAStreamGuard beside(*stream_);
    ops.upload(target, source);
    done->record();
  }
  // Whether or not it is ever taken, later kernels must not reuse it before the copy has ended.
  const std::shared_ptr<Tensor> held(new Tensor(target), [done](const Tensor* tensor) {
    cudaStreamWaitEvent(c10::cuda::getCurrentCUDAStream(), done->event(), 0);
    delete tensor;
  });
  return [held, done] {
    done->block(c10::cuda::getCurrentCUDAStream());
    return *held;
  };
}

}  // namespace weft::cuda
