#pragma once

#include "kernels/cpu/vector_math.h"

// The vector loops of products in 8 bits; see weft/quantization.h. The processor multiplies
// unsigned bytes by signed ones, so quantised rows hold each value plus kByteOffset.
namespace weft::cpu {

constexpr int kByteOffset = 128;

/// Rotates float32 rows, as wide as their depth, in place, and writes them as quantised rows.
void rotate_and_round(const Rows& values, const Rows& out);

/// What turns the sums of some outputs into products.
struct OutputScales {
  const int32_t* offsets;  // what kByteOffset added to each sum
  const float* scales;
};

/// Turns int32 sums into float32 products in place. `left` are the quantised rows that they are of.
void scale_sums(const Rows& sums, const Rows& left, OutputScales outputs);

/// Writes signed bytes as float32.
void widen_bytes(const Rows& in, const Rows& out);

}  // namespace weft::cpu
