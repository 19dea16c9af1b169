#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <stdexcept>
#include <string>

#include "kernels/cuda/gpu_launcher.h"
#include "kernels/cuda/kernel_launcher.h"

namespace weft::cuda {
namespace {

constexpr int kBlockThreads = 128;
constexpr unsigned kWholeWarp = 0xFFFFFFFF;

template <class K>
__global__ void __launch_bounds__(kBlockThreads) run_kernel(const K kernel) {
  const int64_t item = (int64_t{blockIdx.x} * kBlockThreads + threadIdx.x) / K::kLanes;
  const bool active = item < kernel.items();
  if constexpr (K::kLanes == 1) {
    if (active) {
      kernel.write(item);
    }
  } else {
    // Idle lanes take part in the shuffles, which name the whole warp.
    const int lane = threadIdx.x % K::kLanes;
    Moments moments = active ? kernel.measure(item, lane) : Moments{};
    for (int distance = K::kLanes / 2; distance > 0; distance /= 2) {
      moments.merge({__shfl_xor_sync(kWholeWarp, moments.count, distance),
                     __shfl_xor_sync(kWholeWarp, moments.mean, distance),
                     __shfl_xor_sync(kWholeWarp, moments.squares, distance)});
    }
    if constexpr (kHasPeak<K>) {
      float peak = active ? kernel.peak(item, lane, moments) : 0;
      for (int distance = K::kLanes / 2; distance > 0; distance /= 2) {
        peak = higher(peak, __shfl_xor_sync(kWholeWarp, peak, distance));
      }
      if (active) {
        kernel.write(item, lane, moments, peak);
      }
    } else if (active) {
      kernel.write(item, lane, moments);
    }
  }
}

struct GpuRunner {
  using Bfloat16 = __nv_bfloat16;
  using Float16 = __half;
  using Float8 = __nv_fp8_e4m3;

  template <class K>
  void run(const K& kernel) const {
    const int64_t blocks = (kernel.items() * K::kLanes + kBlockThreads - 1) / kBlockThreads;
    if (blocks == 0) {
      return;
    }
    run_kernel<<<static_cast<unsigned>(blocks), kBlockThreads, 0, current_stream()>>>(kernel);
    if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
      throw std::runtime_error(std::string("a CUDA kernel did not start: ") +
                               cudaGetErrorString(status));
    }
  }

  cudaStream_t (*current_stream)();
};

}  // namespace

std::unique_ptr<Launcher> make_gpu_launcher(cudaStream_t (*current_stream)()) {
  return std::make_unique<KernelLauncher<GpuRunner>>(GpuRunner{current_stream});
}

}  // namespace weft::cuda
