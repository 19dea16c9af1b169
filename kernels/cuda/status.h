#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace weft::cuda {

inline void require_success(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("a CUDA kernel did not start: ") +
                             cudaGetErrorString(status));
  }
}

}  // namespace weft::cuda
