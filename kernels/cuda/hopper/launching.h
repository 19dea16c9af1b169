#pragma once

#include <cuda.h>

#include <array>

#include "kernels/cuda/hopper/instructions.h"
#include "kernels/cuda/status.h"

namespace weft::cuda::hopper {

__host__ __device__ constexpr int tiles_in(int64_t length, int tile) {
  return static_cast<int>((length + tile - 1) / tile);
}

struct Axis {
  int64_t length;
  int64_t stride;  // in bytes
  int in_tile;
};

/// How tiles are copied from an array whose innermost axis has `row_bytes`. A tile has kLineBytes
/// of each of its rows, and zeros past the array's ends.
template <size_t kAxes>
CUtensorMap tile_map(const void* data, int64_t row_bytes, const Axis (&axes)[kAxes]) {
  // Through the run time, so that the module loads where there is no driver.
  static const auto encode = [] {
    void* entry = nullptr;
    require_success(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000,
                                                     cudaEnableDefault));
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry);
  }();
  std::array<cuuint64_t, kAxes + 1> lengths = {static_cast<cuuint64_t>(row_bytes)};
  std::array<cuuint64_t, kAxes> strides = {};
  std::array<cuuint32_t, kAxes + 1> tile = {kLineBytes};
  std::array<cuuint32_t, kAxes + 1> steps = {};
  steps.fill(1);
  for (size_t i = 0; i < kAxes; ++i) {
    lengths[i + 1] = axes[i].length;
    strides[i] = axes[i].stride;
    tile[i + 1] = axes[i].in_tile;
  }
  CUtensorMap map;
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, kAxes + 1, const_cast<void*>(data),
             lengths.data(), strides.data(), tile.data(), steps.data(),
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw std::logic_error("a tensor does not lie as the GPU's tile copies need it");
  }
  return map;
}

inline int multiprocessors() {
  int device = 0;
  int count = 0;
  require_success(cudaGetDevice(&device));
  require_success(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

template <class Shared>
__device__ Shared& shared_memory() {
  extern __shared__ __align__(1024) uint8_t bytes[];
  return *reinterpret_cast<Shared*>(bytes);
}

template <class Shared, class Work>
void launch(void (*kernel)(Work), const Work& work, int blocks, cudaStream_t stream) {
  require_success(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared)));
  kernel<<<blocks, kKernelThreads, sizeof(Shared), stream>>>(work);
  require_success(cudaGetLastError());
}

}  // namespace weft::cuda::hopper
