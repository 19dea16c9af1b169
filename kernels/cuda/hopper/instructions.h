#pragma once

#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <cstdint>
#include <cuda/ptx>

// Hopper's asynchronous copies and products. A kernel has one warp group that loads tiles into
// shared memory, and two that multiply them.
namespace weft::cuda::hopper {

namespace ptx = ::cuda::ptx;

constexpr int kGroupThreads = 128;
constexpr int kKernelThreads = 3 * kGroupThreads;
constexpr int kMultiplyingWarps = 8;
constexpr int kGroupRows = 64;   // that one warp group multiplies
constexpr int kLineBytes = 128;  // of a tile's row in shared memory
constexpr int kStepBytes = 32;   // of such a row, that one product takes

/// Uniform across the warp, in a way that the compiler sees.
__device__ inline int warp_group() { return __shfl_sync(~0U, threadIdx.x / kGroupThreads, 0); }

__device__ inline void give_up_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); }
__device__ inline void take_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 232;"); }

/// A place in a ring of buffers.
template <int kStages>
struct Cursor {
  int stage = 0;
  uint32_t lap = 0;

  __device__ void advance() {
    if (++stage == kStages) {
      stage = 0;
      lap ^= 1;
    }
  }
};

/// The barriers by which the loader hands a ring's buffers to the multipliers, and gets them back.
template <int kStages>
struct Ring {
  uint64_t full[kStages];
  uint64_t empty[kStages];

  __device__ void open(uint32_t readers) {
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_init(&full[stage], 1);
      ptx::mbarrier_init(&empty[stage], readers);
    }
    ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  }

  __device__ void await_room(Cursor<kStages> at) { await(&empty[at.stage], at.lap ^ 1); }
  /// Returns the barrier that the copies report to.
  __device__ uint64_t* expect(Cursor<kStages> at, uint32_t bytes) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                   &full[at.stage], bytes);
    return &full[at.stage];
  }
  __device__ void await_data(Cursor<kStages> at) { await(&full[at.stage], at.lap); }
  /// Each reading warp calls one of these.
  __device__ void release(Cursor<kStages> at) {
    if (threadIdx.x % 32 == 0) {
      ptx::mbarrier_arrive(&empty[at.stage]);
    }
  }
  __device__ void release_in_cluster(Cursor<kStages> at, uint32_t blocks) {
    if (const uint32_t block = threadIdx.x % 32; block < blocks) {
      asm volatile(
          "{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
          "mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(
              static_cast<uint32_t>(__cvta_generic_to_shared(&empty[at.stage]))),
          "r"(block)
          : "memory");
    }
  }

 private:
  __device__ static void await(uint64_t* barrier, uint32_t lap) {
    while (!ptx::mbarrier_try_wait_parity(barrier, lap)) {
    }
  }
};

/// Rows of kLineBytes in shared memory, swizzled as the copies leave them.
struct Operand {
  uint64_t descriptor;

  /// An operand that is read transposed may go on in a panel `panel_bytes` further.
  __device__ explicit Operand(const void* tile, uint64_t panel_bytes = 16) {
    constexpr uint64_t kSwizzled = uint64_t{1} << 62;
    const uint64_t address = __cvta_generic_to_shared(tile) & 0x3FFFF;
    descriptor =
        address / 16 | panel_bytes / 16 << 16 | uint64_t{8 * kLineBytes / 16} << 32 | kSwizzled;
  }
  __device__ Operand operator+(int bytes) const {
    Operand moved = *this;
    moved.descriptor += bytes / 16;
    return moved;
  }
};

template <class Element>
using SumOf = std::conditional_t<std::is_same_v<Element, int8_t>, int32_t, float>;

/// A warp group's 64 rows of sums. For each 8 columns, a thread has two neighbours in the row
/// first_row(), and then the two that lie 8 rows below.
template <class Sum, int kColumns>
struct Sums {
  Sum values[kColumns / 2];

  /// Keeps the compiler from moving their uses across the start or the end of a product.
  __device__ void pin() {
#pragma unroll
    for (Sum& value : values) {
      if constexpr (std::is_same_v<Sum, float>) {
        asm volatile("" : "+f"(value)::"memory");
      } else {
        asm volatile("" : "+r"(value)::"memory");
      }
    }
  }
};

__device__ inline int first_row() {
  return threadIdx.x % kGroupThreads / 32 * 16 + threadIdx.x % 32 / 4;
}
__device__ inline int place_in_quad() { return threadIdx.x % 4; }

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void end_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
/// Until only so many of the latest batches still run.
template <int kRunning>
__device__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kRunning) : "memory");
}

/// sums = left * transposed(right), plus the sums if it `adds`.
template <class Element, int kColumns>
__device__ void multiply(Sums<SumOf<Element>, kColumns>& sums, Operand left, Operand right,
                         int adds);

/// sums += left * right, where `left` is four registers of pairs.
template <class Element, int kColumns>
__device__ void multiply_registers(Sums<float, kColumns>& sums, uint32_t* left, Operand right);

// The instructions name each register. Their other operands come first, so as to keep their
// numbers.
// clang-format off
#define WEFT_NAME(z, index, unused) ", %" BOOST_PP_STRINGIZE(index)
#define WEFT_NAMES(first, count) \
  "{%" #first BOOST_PP_REPEAT_FROM_TO(BOOST_PP_INC(first), BOOST_PP_ADD(first, count), WEFT_NAME, ) "}"
#define WEFT_SUM(z, index, constraint) constraint(sums.values[index])

#define WEFT_MULTIPLY(Element, columns, count, constraint, types, options)                        \
  template <>                                                                                     \
  __device__ inline void multiply<Element, columns>(Sums<SumOf<Element>, columns>& sums,          \
                                                    Operand left, Operand right, int adds) {      \
    asm volatile("{.reg .pred adds; setp.ne.b32 adds, %2, 0;"                                     \
                 "wgmma.mma_async.sync.aligned.m64n" #columns types " "                           \
                 WEFT_NAMES(3, count) ", %0, %1, adds" options ";}"                               \
                 : "+l"(left.descriptor), "+l"(right.descriptor), "+r"(adds),                     \
                   BOOST_PP_ENUM(count, WEFT_SUM, constraint));                                   \
  }
#define WEFT_MULTIPLY_BYTES(columns, count)                                                       \
  WEFT_MULTIPLY(__nv_fp8_e4m3, columns, count, "+f", "k32.f32.e4m3.e4m3", ", 1, 1")               \
  WEFT_MULTIPLY(int8_t, columns, count, "+r", "k32.s32.s8.s8", "")
#define WEFT_MULTIPLY_REGISTERS(Element, columns, count, types)                                   \
  template <>                                                                                     \
  __device__ inline void multiply_registers<Element, columns>(Sums<float, columns>& sums,         \
                                                              uint32_t* left, Operand right) {    \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns types " "                           \
                 WEFT_NAMES(1, count) ", " WEFT_LEFT_##count ", %0, 1, 1, 1, 1;"                  \
                 : "+l"(right.descriptor), BOOST_PP_ENUM(count, WEFT_SUM, "+f")                   \
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]));                       \
  }
#define WEFT_LEFT_32 "{%33, %34, %35, %36}"
#define WEFT_LEFT_64 "{%65, %66, %67, %68}"
#define WEFT_MULTIPLY_HALVES(Element, types)                                                      \
  WEFT_MULTIPLY(Element, 128, 64, "+f", types, ", 1, 1, 0, 0")                                    \
  WEFT_MULTIPLY_REGISTERS(Element, 64, 32, types)                                                 \
  WEFT_MULTIPLY_REGISTERS(Element, 128, 64, types)

WEFT_MULTIPLY_BYTES(128, 64)
WEFT_MULTIPLY_BYTES(224, 112)
WEFT_MULTIPLY_BYTES(256, 128)
WEFT_MULTIPLY_HALVES(__nv_bfloat16, "k16.f32.bf16.bf16")
WEFT_MULTIPLY_HALVES(__half, "k16.f32.f16.f16")
WEFT_MULTIPLY(__nv_bfloat16, 224, 112, "+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0")
WEFT_MULTIPLY(__nv_bfloat16, 256, 128, "+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0")
// clang-format on

}  // namespace weft::cuda::hopper
