#pragma once

#include <ATen/cuda/CUDAEvent.h>

#include <deque>

#include "weft/ops.h"

namespace weft::cuda {

/// Uploads on a stream of its own, so that copies run beside kernels.
class Prefetcher {
 public:
  /// See Ops::fetch.
  Arrival fetch(const Ops& ops, const Tensor& source, at::Device device);

 private:
  std::optional<c10::cuda::CUDAStream> stream_;
  std::deque<std::shared_ptr<at::cuda::CUDAEvent>> recent_;
};

}  // namespace weft::cuda
