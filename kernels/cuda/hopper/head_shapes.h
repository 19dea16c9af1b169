#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/cuda/hopper/attention.h"

namespace weft::cuda::hopper {

/// Calls `visit` with the shape's number type and head size as its template arguments.
template <class Visit>
void with_shape(const HeadShape& shape, Visit visit) {
  const auto in_format = [&]<class T>() {
    if (shape.head_size == 64) {
      visit.template operator()<T, 64>();
    } else {
      visit.template operator()<T, 128>();
    }
  };
  if (shape.format == Format::bfloat16) {
    in_format.template operator()<__nv_bfloat16>();
  } else {
    in_format.template operator()<__half>();
  }
}

}  // namespace weft::cuda::hopper
