#pragma once

#include <ATen/cuda/CUDAContextLight.h>

#include "weft/tensor.h"

namespace weft::cuda::hopper {

inline bool is_hopper(at::Device device) {
  return device.is_cuda() && at::cuda::getDeviceProperties(device.index())->major == 9;
}

/// Whether each row is one run of bytes that begins on a multiple of 16.
inline bool has_aligned_rows(const Tensor& x) {
  const auto is_aligned = [&](int64_t stride) {
    return stride > 0 && stride * x.element_size() % 16 == 0;
  };
  return x.stride(-1) == 1 && std::ranges::all_of(x.strides().slice(0, x.dim() - 1), is_aligned) &&
         reinterpret_cast<uintptr_t>(x.const_data_ptr()) % 16 == 0;
}

inline Tensor with_aligned_rows(const Tensor& x) {
  return has_aligned_rows(x) ? x : x.clone(at::MemoryFormat::Contiguous);
}

template <class T = void>
const T* data_or_null(const Tensor& x) {
  return x.defined() ? static_cast<const T*>(x.const_data_ptr()) : nullptr;
}

}  // namespace weft::cuda::hopper
