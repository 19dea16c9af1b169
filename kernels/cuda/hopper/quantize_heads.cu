#include "kernels/cuda/hopper/head_shapes.h"
#include "kernels/cuda/hopper/launching.h"
#include "kernels/cuda/quantizing_kernels.h"

namespace weft::cuda::hopper {
namespace {

constexpr float kLeastPeak = 1e-15F;  // the product of two scales must not vanish

/// A block of threads has a block of one head's tokens, and a warp those that share a scale.
template <class T, int kHeadSize>
__global__ void __launch_bounds__(32 * kBlockScales) quantize_heads(const QuantizeHeads work) {
  constexpr int kPacks = kHeadSize / kPack;
  constexpr int kTurns = kAttentionBlock / kBlockScales * kPacks / 32;
  const int head = blockIdx.x;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int pack = lane % kPacks;
  const auto token_in = [&](int turn) {
    const int own = (turn * 32 + lane) / kPacks;
    return int64_t{blockIdx.y} * kAttentionBlock + (own / 2 * kBlockScales + warp) * 2 + own % 2;
  };
  const Heads& source = work.source;
  const Pack<float> centers =
      work.centers != nullptr ? load<float>(work.centers, head * kPacks + pack) : Pack<float>{};

  uint4 held[kTurns];
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    const int64_t token = min(token_in(turn), source.tokens - 1);
    held[turn] = static_cast<const uint4*>(
        source.data)[(token * source.token_stride + head * source.head_stride) / 16 + pack];
  }
  float peak = kLeastPeak;
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    const Pack<float> x = load<T>(&held[turn], 0);
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      peak = higher(peak, fabsf(x.values[i] - centers.values[i]));
    }
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    peak = higher(peak, __shfl_xor_sync(~0U, peak, distance));
  }

  const float factor = kLargestInt8 / peak;
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    Pack<float> x = load<T>(&held[turn], 0);
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      x.values[i] = (x.values[i] - centers.values[i]) * factor;
    }
    if (const int64_t token = token_in(turn); token < source.tokens) {
      store_bytes<int8_t>(x, work.values, (token * work.heads + head) * kPacks + pack);
    }
  }
  if (lane == 0) {
    work.scales[(head * gridDim.y + blockIdx.y) * kBlockScales + warp] = peak / kLargestInt8;
  }
}

}  // namespace

void run(const QuantizeHeads& work, cudaStream_t stream) {
  const dim3 grid(work.heads, tiles_in(work.source.tokens, kAttentionBlock));
  with_shape(work, [&]<class T, int kHeadSize>() {
    quantize_heads<T, kHeadSize><<<grid, 32 * kBlockScales, 0, stream>>>(work);
  });
  require_success(cudaGetLastError());
}

}  // namespace weft::cuda::hopper
