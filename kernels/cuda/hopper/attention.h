#pragma once

#include <cuda_runtime_api.h>

#include "kernels/format.h"

// Everything is aligned to 16 bytes. Formats are bfloat16 or float16, and heads have 64 or 128
// channels.
namespace weft::cuda::hopper {

constexpr int kAttentionBlock = 128;  // of queries, and of keys
/// In a block, the pairs of tokens take turns to share one of so many scales. That is how a
/// product deals out its columns, so each thread needs one.
constexpr int kBlockScales = 4;

/// [tokens, heads, head size].
struct Heads {
  const void* data;
  int64_t tokens;
  int64_t token_stride;  // in bytes
  int64_t head_stride;   // in bytes
  const float* scales;   // if they are int8: [heads, blocks, kBlockScales]
};

struct HeadShape {
  Format format;
  int64_t heads;
  int64_t head_size;
};

/// Makes contiguous int8 heads.
struct QuantizeHeads : HeadShape {
  Heads source;
  const float* centers;  // [heads, head size], taken off first; may be null
  int8_t* values;
  float* scales;
};

struct Attend : HeadShape {
  Heads query;  // it and the key may both be int8
  Heads key;
  Heads value;
  float scale;       // above zero
  const bool* kept;  // [heads, query blocks, key blocks]; null for all
  void* result;      // contiguous
  float* log_sums;   // [queries, heads]
};

void run(const QuantizeHeads& work, cudaStream_t stream);
void run(const Attend& work, cudaStream_t stream);

}  // namespace weft::cuda::hopper
