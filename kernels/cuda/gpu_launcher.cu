#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "kernels/cuda/gpu_launcher.h"
#include "kernels/cuda/kernel_launcher.h"
#include "kernels/cuda/status.h"

namespace weft::cuda {
namespace {

constexpr int kWarp = 32;

__device__ float swapped(float value, int distance) {
  return __shfl_xor_sync(~0U, value, distance);
}
__device__ Moments swapped(const Moments& own, int distance) {
  return {swapped(own.count, distance), swapped(own.mean, distance),
          swapped(own.squares, distance)};
}

/// Every thread of the block calls it, and gets the merged values of its item's lanes.
template <class Value, class Merge>
__device__ Value across_lanes(Value value, int lanes, Merge merge) {
  const auto in_warp = [&](int count) {
    for (int distance = count / 2; distance > 0; distance /= 2) {
      value = merge(value, swapped(value, distance));
    }
  };
  in_warp(min(lanes, kWarp));
  if (const int warps = lanes / kWarp; warps > 1) {
    __shared__ alignas(Value) char room[kMostLanes / kWarp * sizeof(Value)];
    auto* by_warp = reinterpret_cast<Value*>(room);
    const int warp = threadIdx.x / kWarp;
    if (threadIdx.x % kWarp == 0) {
      by_warp[warp] = value;
    }
    __syncthreads();
    value = by_warp[(warp & -warps) + (threadIdx.x & (warps - 1))];
    in_warp(warps);
  }
  return value;
}

template <class K>
__global__ void __launch_bounds__(kMostLanes) run_alone(const K kernel, int64_t items) {
  if (const int64_t item = int64_t{blockIdx.x} * kMostLanes + threadIdx.x; item < items) {
    kernel.write(item);
  }
}

template <class K>
__global__ void __launch_bounds__(kMostLanes)
    run_in_lanes(const K kernel, int64_t items, int lanes) {
  const int64_t item = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> (__ffs(lanes) - 1);
  const Lane lane{static_cast<int>(threadIdx.x) & (lanes - 1), lanes};
  const bool active = item < items;
  Moments moments;
  if (measures(kernel)) {
    moments = across_lanes(active ? kernel.measure(item, lane) : moments, lanes,
                           [](Moments own, const Moments& other) {
                             own.merge(other);
                             return own;
                           });
  }
  if constexpr (HasPeak<K>) {
    const float peak = across_lanes(active ? kernel.peak(item, lane, moments) : 0, lanes,
                                    [](float own, float other) { return higher(own, other); });
    if (active) {
      kernel.write(item, lane, moments, peak);
    }
  } else if (active) {
    kernel.write(item, lane, moments);
  }
}

struct GpuRunner {
  using Bfloat16 = __nv_bfloat16;
  using Float16 = __half;
  using Float8 = __nv_fp8_e4m3;

  template <class K>
  void run(const K& kernel) const {
    const int64_t items = kernel.items();
    const auto blocks = [](int64_t threads, int each) {
      return static_cast<unsigned>((threads + each - 1) / each);
    };
    if (items == 0) {
      return;
    }
    if constexpr (HasLanes<K>) {
      const int lanes = kernel.lanes();
      const int threads = std::max(lanes, kMostLanes / 2);
      run_in_lanes<<<blocks(items * lanes, threads), threads, 0, current_stream()>>>(kernel, items,
                                                                                     lanes);
    } else {
      run_alone<<<blocks(items, kMostLanes), kMostLanes, 0, current_stream()>>>(kernel, items);
    }
    require_success(cudaGetLastError());
  }

  cudaStream_t (*current_stream)();
};

}  // namespace

std::unique_ptr<Launcher> make_gpu_launcher(cudaStream_t (*current_stream)()) {
  return std::make_unique<KernelLauncher<GpuRunner>>(GpuRunner{current_stream});
}

}  // namespace weft::cuda
