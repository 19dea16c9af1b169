#include <algorithm>
#include <numbers>

#include "kernels/cuda/hopper/head_shapes.h"
#include "kernels/cuda/hopper/launching.h"

// Flash attention, scheduled as in FlashAttention-3: a warp group takes the softmax of one block of
// keys while it weighs the values of the block before, and the two groups take turns at the tensor
// cores. Blocks of keys come last to first, so that only the first to come can be short.
namespace weft::cuda::hopper {
namespace {

constexpr int kBlock = kAttentionBlock;
constexpr int kPanelBytes = kBlock * kLineBytes;
constexpr int kStages = 2;

struct Work : Attend {
  CUtensorMap query_map;
  CUtensorMap key_map;
  CUtensorMap value_map;
  int query_blocks;
  int key_blocks;
};

/// What the loader says of a block of keys.
struct Label {
  float scales[kBlockScales];
  int keys;
  bool is_final;
};

/// A block of one head's tokens, in panels that are a line wide.
template <class Element, int kHeadSize>
struct Tile {
  static constexpr int kRowBytes = kHeadSize * sizeof(Element);
  static constexpr int kPanels = tiles_in(kRowBytes, kLineBytes);

  uint8_t panels[kPanels][kPanelBytes];

  __device__ void load(const CUtensorMap& map, int head, int block, uint64_t* arrival) {
    for (int panel = 0; panel < kPanels; ++panel) {
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, panels[panel], &map,
                                {panel * kLineBytes, head, block * kBlock}, arrival);
    }
  }
};

template <class T, class Scored, int kHeadSize>
struct Shared {
  Tile<Scored, kHeadSize> queries[kStages];
  Tile<Scored, kHeadSize> keys[kStages];
  Tile<T, kHeadSize> values[kStages];
  Ring<kStages> query_ring;
  Ring<kStages> key_ring;
  Ring<kStages> value_ring;
  Label labels[kStages];
};

template <class Visit>
__device__ void for_each_query_block(const Work& work, Visit visit) {
  for (int index = blockIdx.x; index < work.heads * work.query_blocks; index += gridDim.x) {
    // Text comes last, and keeps the most keys, so it starts first.
    visit(index / work.query_blocks, work.query_blocks - 1 - index % work.query_blocks);
  }
}

template <class Memory>
__device__ void load_blocks(const Work& work, Memory& shared) {
  Cursor<kStages> query_at;
  Cursor<kStages> at;
  for_each_query_block(work, [&](int head, int query_block) {
    auto& queries = shared.queries[query_at.stage];
    shared.query_ring.await_room(query_at);
    queries.load(work.query_map, head, query_block,
                 shared.query_ring.expect(query_at, sizeof(queries)));
    query_at.advance();

    const int64_t row = (int64_t{head} * work.query_blocks + query_block) * work.key_blocks;
    const auto kept_before = [&](int block) {
      while (--block >= 0 && work.kept != nullptr && !work.kept[row + block]) {
      }
      return block;
    };
    for (int block = max(kept_before(work.key_blocks), 0), next = 0; block >= 0; block = next) {
      next = kept_before(block);
      Label label{{1, 1, 1, 1}, static_cast<int>(work.key.tokens) - block * kBlock, next < 0};
      for (int i = 0; i < kBlockScales && work.key.scales != nullptr; ++i) {
        label.scales[i] = work.key.scales[(head * work.key_blocks + block) * kBlockScales + i];
      }
      auto& keys = shared.keys[at.stage];
      auto& values = shared.values[at.stage];
      shared.key_ring.await_room(at);
      shared.labels[at.stage] = label;
      keys.load(work.key_map, head, block, shared.key_ring.expect(at, sizeof(keys)));
      shared.value_ring.await_room(at);
      values.load(work.value_map, head, block, shared.value_ring.expect(at, sizeof(values)));
      at.advance();
    }
  });
}

template <class T>
__device__ uint32_t pair_of(float first, float second) {
  if constexpr (std::is_same_v<T, __half>) {
    return __builtin_bit_cast(uint32_t, __half2_raw(__floats2half2_rn(first, second)));
  } else {
    return __builtin_bit_cast(uint32_t, __nv_bfloat162_raw(__floats2bfloat162_rn(first, second)));
  }
}

__device__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/// Of a thread's two rows, in base 2. A thread's totals are of its own columns.
struct Softmax {
  float peaks[2] = {-INFINITY, -INFINITY};
  float totals[2] = {0, 0};
  float corrections[2];  // of what was summed before the latest block
  float weights[kBlock / 2];

  template <bool kMayBeShort, class Sum>
  __device__ void take(const Sums<Sum, kBlock>& scores, float factor, int keys) {
#pragma unroll
    for (int i = 0; i < kBlock / 2; ++i) {
      const bool is_past = kMayBeShort && i / 4 * 8 + 2 * place_in_quad() + i % 2 >= keys;
      weights[i] = is_past ? -INFINITY : static_cast<float>(scores.values[i]);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float peak = -INFINITY;
#pragma unroll
      for (int i = 2 * half; i < kBlock / 2; i += 4) {
        peak = fmaxf(peak, fmaxf(weights[i], weights[i + 1]));
      }
      peak = fmaxf(peak * factor, peaks[half]);
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 1));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 2));
      corrections[half] = power_of_two(peaks[half] - peak);
      totals[half] *= corrections[half];
      peaks[half] = peak;
    }
#pragma unroll
    for (int i = 0; i < kBlock / 2; ++i) {
      weights[i] = power_of_two(weights[i] * factor - peaks[i / 2 % 2]);
      totals[i / 2 % 2] += weights[i];
    }
  }
};

/// One warp group's half of a block of queries.
template <class T, class Scored, int kHeadSize>
struct Multiplier {
  const Work& work;
  Shared<T, Scored, kHeadSize>& shared;
  int group;  // 0 or 1
  Cursor<kStages> query_at = {};
  Cursor<kStages> key_at = {};
  Cursor<kStages> value_at = {};

  __device__ void await_turn() const { asm volatile("bar.sync %0, 256;" ::"r"(1 + group)); }
  __device__ void pass_turn() const { asm volatile("bar.arrive %0, 256;" ::"r"(2 - group)); }

  __device__ void start_scores(Sums<SumOf<Scored>, kBlock>& scores) const {
    const Operand queries(shared.queries[query_at.stage].panels[0] +
                          group * kGroupRows * kLineBytes);
    const Operand keys(&shared.keys[key_at.stage]);
    begin_products();
#pragma unroll
    for (int byte = 0; byte < Tile<Scored, kHeadSize>::kRowBytes; byte += kStepBytes) {
      const int offset = byte / kLineBytes * kPanelBytes + byte % kLineBytes;
      multiply<Scored>(scores, queries + offset, keys + offset, byte);
    }
    end_products();
  }

  __device__ void start_weighing(Sums<float, kHeadSize>& sums,
                                 uint32_t (&pairs)[kBlock / 4]) const {
    constexpr int kKeysInStep = kStepBytes / sizeof(T);
    const Operand values(&shared.values[value_at.stage], kPanelBytes);
    shared.value_ring.await_data(value_at);
    sums.pin();
    begin_products();
#pragma unroll
    for (int key = 0; key < kBlock; key += kKeysInStep) {
      multiply_registers<T>(sums, pairs + key / 4, values + key * kLineBytes);
    }
    end_products();
  }

  __device__ void end_weighing(Sums<float, kHeadSize>& sums) {
    await_products<0>();
    sums.pin();
    shared.value_ring.release(value_at);
    value_at.advance();
  }

  /// Returns whether more keys follow.
  template <bool kIsFirst>
  __device__ bool end_scores(Sums<SumOf<Scored>, kBlock>& scores, Softmax& softmax, float factor) {
    const Label& label = shared.labels[key_at.stage];
    const float key_scale = label.scales[place_in_quad()];
    const int keys = label.keys;
    const bool goes_on = __shfl_sync(~0U, !label.is_final, 0);
    await_products<kIsFirst ? 0 : 1>();
    scores.pin();
    shared.key_ring.release(key_at);
    key_at.advance();
    softmax.take<kIsFirst>(scores, factor * key_scale, keys);
    return goes_on;
  }

  __device__ void attend(int head, int block) {
    const int row = group * kGroupRows + first_row();
    float factor = work.scale * std::numbers::log2e_v<float>;
    if (work.query.scales != nullptr) {
      factor *=
          work.query
              .scales[(head * work.query_blocks + block) * kBlockScales + row / 2 % kBlockScales];
    }
    Sums<SumOf<Scored>, kBlock> scores;
    Sums<float, kHeadSize> sums{};
    Softmax softmax;
    uint32_t pairs[kBlock / 4];
    const auto take_weights = [&] {
#pragma unroll
      for (int i = 0; i < kBlock / 4; ++i) {
        pairs[i] = pair_of<T>(softmax.weights[2 * i], softmax.weights[2 * i + 1]);
      }
    };

    shared.query_ring.await_data(query_at);
    shared.key_ring.await_data(key_at);
    start_scores(scores);
    bool goes_on = end_scores<true>(scores, softmax, factor);
    take_weights();
    while (goes_on) {
      shared.key_ring.await_data(key_at);
      await_turn();
      start_scores(scores);
      start_weighing(sums, pairs);
      pass_turn();
      goes_on = end_scores<false>(scores, softmax, factor);
      end_weighing(sums);
      take_weights();
#pragma unroll
      for (int i = 0; i < kHeadSize / 2; ++i) {
        sums.values[i] *= softmax.corrections[i / 2 % 2];
      }
    }
    shared.query_ring.release(query_at);
    query_at.advance();
    start_weighing(sums, pairs);
    end_weighing(sums);
    write(sums, softmax, head, block * kBlock + row);
  }

  __device__ void write(const Sums<float, kHeadSize>& sums, const Softmax& softmax, int head,
                        int row) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float total = softmax.totals[half];
      total += __shfl_xor_sync(~0U, total, 1);
      total += __shfl_xor_sync(~0U, total, 2);
      if (const int64_t query = row + 8 * half; query < work.query.tokens) {
        const int64_t place = query * work.heads + head;
        uint32_t* result = static_cast<uint32_t*>(work.result) + place * kHeadSize / 2;
        const float share = 1 / total;
#pragma unroll
        for (int i = 2 * half; i < kHeadSize / 2; i += 4) {
          result[i / 4 * 4 + place_in_quad()] =
              pair_of<T>(sums.values[i] * share, sums.values[i + 1] * share);
        }
        work.log_sums[place] = (softmax.peaks[half] + log2f(total)) * std::numbers::ln2_v<float>;
      }
    }
  }
};

template <class T, class Scored, int kHeadSize>
__global__ void __launch_bounds__(kKernelThreads, 1)
    attention_kernel(const __grid_constant__ Work work) {
  auto& shared = shared_memory<Shared<T, Scored, kHeadSize>>();
  if (threadIdx.x == 0) {
    shared.query_ring.open(kMultiplyingWarps);
    shared.key_ring.open(kMultiplyingWarps);
    shared.value_ring.open(kMultiplyingWarps);
  }
  __syncthreads();
  if (const int group = warp_group(); group == 0) {
    give_up_registers();
    if (threadIdx.x == 0) {
      load_blocks(work, shared);
    }
  } else {
    take_registers();
    Multiplier<T, Scored, kHeadSize> multiplier{work, shared, group - 1};
    if (group == 2) {
      multiplier.pass_turn();
    }
    for_each_query_block(work, [&](int head, int block) { multiplier.attend(head, block); });
  }
}

template <class T, class Scored, int kHeadSize>
void run_as(const Attend& attend, cudaStream_t stream) {
  const auto map_of = [&](const Heads& x, int64_t value_bytes) {
    return tile_map(x.data, kHeadSize * value_bytes,
                    {{attend.heads, x.head_stride, 1}, {x.tokens, x.token_stride, kBlock}});
  };
  const Work work{attend,
                  map_of(attend.query, sizeof(Scored)),
                  map_of(attend.key, sizeof(Scored)),
                  map_of(attend.value, sizeof(T)),
                  tiles_in(attend.query.tokens, kBlock),
                  tiles_in(attend.key.tokens, kBlock)};
  // Blocks that stay load their next queries early. Uneven work is better dealt out by the GPU.
  const int all = static_cast<int>(attend.heads) * work.query_blocks;
  launch<Shared<T, Scored, kHeadSize>>(
      attention_kernel<T, Scored, kHeadSize>, work,
      attend.kept != nullptr ? all : std::min(all, multiprocessors()), stream);
}

}  // namespace

void run(const Attend& work, cudaStream_t stream) {
  with_shape(work, [&]<class T, int kHeadSize>() {
    (work.key.scales != nullptr ? run_as<T, int8_t, kHeadSize> : run_as<T, T, kHeadSize>)(work,
                                                                                          stream);
  });
}

}  // namespace weft::cuda::hopper
