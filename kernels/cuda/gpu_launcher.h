#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "kernels/cuda/launcher.h"

namespace weft::cuda {

/// Queues kernels on whichever stream `current_stream` gives at the time.
std::unique_ptr<Launcher> make_gpu_launcher(cudaStream_t (*current_stream)());

}  // namespace weft::cuda
