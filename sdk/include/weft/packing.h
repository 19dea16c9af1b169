#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define WEFT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define WEFT_HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace weft {

/// How a file packs a weight into fewer than 16 bits a value: fp8, or one of GGUF's kinds of block.
enum class Packing : std::uint8_t {
  none,
  fp8_e4m3,
  fp8_e5m2,
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
};

/// Values that are unpacked together. They share a scale in every packing.
constexpr int kPackedRun = 16;

struct BlockSize {
  int values;
  int bytes;
};

WEFT_HOST_DEVICE constexpr BlockSize block_size(Packing packing) {
  constexpr BlockSize kSizes[] = {// NOLINT(modernize-avoid-c-arrays): std::array is host code
                                  {1, 1},
                                  {kPackedRun, kPackedRun},
                                  {kPackedRun, kPackedRun},
                                  {32, 18},
                                  {32, 20},
                                  {32, 22},
                                  {32, 24},
                                  {32, 34},
                                  {256, 84},
                                  {256, 110},
                                  {256, 144},
                                  {256, 176},
                                  {256, 210}};
  return kSizes[static_cast<int>(packing)];
}

}  // namespace weft
