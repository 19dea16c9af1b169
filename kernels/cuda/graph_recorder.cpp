#include "kernels/cuda/graph_recorder.h"

#include <ATen/cuda/CUDAGraph.h>

namespace weft::cuda {

Replay GraphRecorder::record(const std::function<void()>& work) {
  auto pool = pool_.lock();
  if (!pool) {
    // The last request's pool is dead, and LibTorch cannot free that during a capture.
    c10::cuda::CUDACachingAllocator::emptyCache();
    pool_ = pool = std::make_shared<c10::MempoolId_t>(at::cuda::graph_pool_handle());
  }
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  // NCCL's watchdog thread queries events meanwhile.
  graph->capture_begin(*pool, cudaStreamCaptureModeThreadLocal);
  std::exception_ptr failure;
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  try {
    graph->capture_end();  // even after a failure, or the stream would stay in the capture
  } catch (const c10::Error&) {
    failure = failure ? failure : std::current_exception();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  graph->replay();
  return [graph, pool] { graph->replay(); };
}

}  // namespace weft::cuda
