#pragma once

#include <cuda_runtime_api.h>

#include "weft/quantization.h"

namespace weft::cuda::hopper {

constexpr int64_t kOutputGroup = 32;

/// [gelu_tanh](rows * transposed(weight) * scales + bias) * gate, in one pass. Without
/// quantisation there are no scales. The bias, the gate and the result are bfloat16. Everything is
/// aligned to 16 bytes.
struct Product {
  Quantization quantization;
  const void* rows;
  const void* weight;
  int64_t row_count;
  int64_t outputs;  // whole groups
  int64_t depth_bytes;
  int64_t row_stride;     // in bytes
  int64_t weight_stride;  // in bytes
  const float* column_scales;
  const void* bias;  // may be null
  bool gelu_tanh;
  const void* gate;  // may be null
  void* result;
  int64_t result_stride;
  bool adds;  // to what the result holds
};

void run(const Product& product, cudaStream_t stream);

}  // namespace weft::cuda::hopper
