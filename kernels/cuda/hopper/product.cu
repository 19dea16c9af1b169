#include <cooperative_groups.h>

#include <algorithm>

#include "kernels/cuda/hopper/launching.h"
#include "kernels/cuda/hopper/product.h"
#include "kernels/cuda/kernels.h"

// A pair of blocks works on two tiles, one above the other. Each loads half of the weights for
// both.
namespace weft::cuda::hopper {
namespace {

constexpr int kPair = 2;
constexpr int kTileRows = 2 * kGroupRows;
constexpr int kBand = 8;  // pairs of tiles that pass over the weights together, for the L2 cache

struct Work : Product {
  CUtensorMap row_map;
  CUtensorMap weight_maps[kPair];
};

template <int kColumns>
struct Shared {
  static constexpr int kStageBytes = (kTileRows + kColumns) * kLineBytes;
  static constexpr int kStages = 224 * 1024 / kStageBytes;

  uint8_t rows[kStages][kTileRows * kLineBytes];
  uint8_t weights[kStages][kColumns * kLineBytes];
  Ring<kStages> ring;
};

/// Where each block's share of a tile's groups of weights begins.
__host__ __device__ constexpr int first_group(int columns, int block) {
  return columns / kOutputGroup * block / kPair;
}

template <int kColumns, class Visit>
__device__ void for_each_tile(const Product& product, Visit visit) {
  const int down = tiles_in(product.row_count, kPair * kTileRows);
  const int across = tiles_in(product.outputs, kColumns);
  for (int index = blockIdx.x / kPair; index < down * across; index += gridDim.x / kPair) {
    const int top = index / (kBand * across) * kBand;
    const int height = min(kBand, down - top);
    const int place = index - top * across;
    visit(((top + place % height) * kPair + blockIdx.x % kPair) * kTileRows,
          place / height * kColumns);
  }
}

template <int kColumns>
__device__ void load_tiles(const Work& work, Shared<kColumns>& shared) {
  const int block = blockIdx.x % kPair;
  const int group = first_group(kColumns, block);
  Cursor<Shared<kColumns>::kStages> at;
  for_each_tile<kColumns>(work, [&](int row, int column) {
    for (int byte = 0; byte < work.depth_bytes; byte += kLineBytes, at.advance()) {
      shared.ring.await_room(at);
      uint64_t* arrival = shared.ring.expect(at, shared.kStageBytes);
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, shared.rows[at.stage],
                                &work.row_map, {byte, row}, arrival);
      ptx::cp_async_bulk_tensor(
          ptx::space_cluster, ptx::space_global,
          shared.weights[at.stage] + group * kOutputGroup * kLineBytes, &work.weight_maps[block],
          {byte, 0, 0, 0, column / int{kOutputGroup} + group}, arrival, uint16_t{(1 << kPair) - 1});
    }
  });
}

/// By the hardware's tanh, which is good to 11 bits.
__device__ float quick_gelu_tanh(float x) {
  float tanh = 0;
  asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(x * (0.7978845608F + 0.0356774081F * x * x)));
  return 0.5F * x * tanh + 0.5F * x;
}

template <class T>
__device__ Pack<float> read_only(const void* data, int pack) {
  uint4 words[sizeof(Pack<T>) / 16];
#pragma unroll
  for (int i = 0; i < sizeof(words) / 16; ++i) {
    words[i] = __ldg(static_cast<const uint4*>(data) + pack * (sizeof(words) / 16) + i);
  }
  return load<T>(words, 0);
}

/// An addition in the L2 cache needs no wait for the old values.
__device__ void write(const Pack<float>& values, __nv_bfloat16* target, bool adds) {
  uint4 words;
  store<__nv_bfloat16>(values, &words, 0);
  if (adds) {
    asm volatile("red.global.add.noftz.v4.bf16x2 [%0], {%1, %2, %3, %4};" ::"l"(target),
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w));
  } else {
    *reinterpret_cast<uint4*>(target) = words;
  }
}

/// The weights' rows were shuffled as they were loaded, so that a thread has a pack of neighbouring
/// outputs in each group.
template <bool kScaled, bool kGelu, class Sum, int kColumns>
__device__ void finish(const Product& product, const Sums<Sum, kColumns>& sums, int row, int column,
                       const float (&row_scales)[2]) {
  const int packs = static_cast<int>(product.outputs / kPack);
#pragma unroll
  for (int group = 0; group < kColumns / kOutputGroup; ++group) {
    const int pack = column / kPack + 4 * group + place_in_quad();
    const int readable = min(pack, packs - 1);
    Pack<float> scales{{1, 1, 1, 1, 1, 1, 1, 1}};
    Pack<float> gates = scales;
    Pack<float> biases{};
    if constexpr (kScaled) {
      scales = read_only<float>(product.column_scales, readable);
    }
    if (product.bias != nullptr) {
      biases = read_only<__nv_bfloat16>(product.bias, readable);
    }
    if (product.gate != nullptr) {
      gates = read_only<__nv_bfloat16>(product.gate, readable);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Pack<float> x;
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        const auto sum = static_cast<float>(sums.values[16 * group + i / 2 * 4 + 2 * half + i % 2]);
        const float value = sum * row_scales[half] * scales.values[i] + biases.values[i];
        x.values[i] = (kGelu ? quick_gelu_tanh(value) : value) * gates.values[i];
      }
      if (const int64_t own = row + 8 * half; own < product.row_count && pack < packs) {
        write(x,
              static_cast<__nv_bfloat16*>(product.result) + own * product.result_stride +
                  pack * kPack,
              product.adds);
      }
    }
  }
}

template <class Element, int kColumns>
__device__ void multiply_tiles(const Work& work, Shared<kColumns>& shared, int own_rows) {
  constexpr bool kScaled = sizeof(Element) == 1;
  Cursor<Shared<kColumns>::kStages> at;
  Sums<SumOf<Element>, kColumns> sums;
  for_each_tile<kColumns>(work, [&](int tile_row, int column) {
    const int row = tile_row + own_rows + first_row();
    float row_scales[2] = {1, 1};
#pragma unroll
    for (int half = 0; half < (kScaled ? 2 : 0); ++half) {
      const int64_t own = min(int64_t{row + 8 * half}, work.row_count - 1);
      row_scales[half] = __ldg(static_cast<const float*>(work.rows) +
                               (own * work.row_stride + work.depth_bytes) / sizeof(float));
    }

    auto before = at;
    for (int byte = 0; byte < work.depth_bytes; byte += kLineBytes, at.advance()) {
      shared.ring.await_data(at);
      const Operand rows(shared.rows[at.stage] + own_rows * kLineBytes);
      const Operand weights(shared.weights[at.stage]);
      begin_products();
#pragma unroll
      for (int step = 0; step < kLineBytes; step += kStepBytes) {
        multiply<Element>(sums, rows + step, weights + step, byte + step);
      }
      end_products();
      await_products<1>();
      if (byte > 0) {
        shared.ring.release_in_cluster(before, kPair);
      }
      before = at;
    }
    await_products<0>();
    sums.pin();
    shared.ring.release_in_cluster(before, kPair);
    if (work.gelu_tanh) {
      finish<kScaled, true>(work, sums, row, column, row_scales);
    } else {
      finish<kScaled, false>(work, sums, row, column, row_scales);
    }
  });
}

template <class Element, int kColumns>
__global__ void __cluster_dims__(kPair) __launch_bounds__(kKernelThreads, 1)
    product_kernel(const __grid_constant__ Work work) {
  auto& shared = shared_memory<Shared<kColumns>>();
  if (threadIdx.x == 0) {
    shared.ring.open(kPair * kMultiplyingWarps);
  }
  cooperative_groups::this_cluster().sync();
  if (const int group = warp_group(); group == 0) {
    give_up_registers();
    if (threadIdx.x == 0) {
      load_tiles(work, shared);
    }
    __syncwarp();
  } else {
    take_registers();
    multiply_tiles<Element>(work, shared, (group - 1) * kGroupRows);
  }
  cooperative_groups::this_cluster().sync();  // the other block may still signal to this one
}

int tile_pairs(const Product& product, int columns) {
  return tiles_in(product.row_count, kPair * kTileRows) * tiles_in(product.outputs, columns);
}

template <class Element, int kColumns>
void run_in_tiles(const Product& product, int pairs, cudaStream_t stream) {
  Work work{product,
            tile_map(product.rows, product.depth_bytes,
                     {{product.row_count, product.row_stride, kTileRows}}),
            {}};
  const int64_t stride = product.weight_stride;
  for (int block = 0; block < kPair; ++block) {
    const int groups = first_group(kColumns, block + 1) - first_group(kColumns, block);
    work.weight_maps[block] =
        tile_map(product.weight, product.depth_bytes,
                 {{2, stride, 2},
                  {4, 8 * stride, 4},
                  {4, 2 * stride, 4},
                  {product.outputs / kOutputGroup, kOutputGroup * stride, groups}});
  }
  launch<Shared<kColumns>>(product_kernel<Element, kColumns>, work,
                           kPair * std::min(pairs, tile_pairs(product, kColumns)), stream);
}

/// Wide tiles read the least, but their last wave may leave much of the GPU idle.
template <class Element>
void run_in_best_tiles(const Product& product, cudaStream_t stream) {
  constexpr int kOverhead = 48;  // of a tile, in columns
  const int pairs = multiprocessors() / kPair;
  const int columns = std::ranges::min({256, 224, 128}, {}, [&](int each) {
    return tiles_in(tile_pairs(product, each), pairs) * (each + kOverhead);
  });
  (columns == 256   ? run_in_tiles<Element, 256>
   : columns == 224 ? run_in_tiles<Element, 224>
                    : run_in_tiles<Element, 128>)(product, pairs, stream);
}

}  // namespace

void run(const Product& product, cudaStream_t stream) {
  switch (product.quantization) {
    case Quantization::none:
      return run_in_best_tiles<__nv_bfloat16>(product, stream);
    case Quantization::int8:
      return run_in_best_tiles<int8_t>(product, stream);
    case Quantization::fp8:
      return run_in_best_tiles<__nv_fp8_e4m3>(product, stream);
  }
}

}  // namespace weft::cuda::hopper
