#pragma once

#include <cmath>

#include "kernels/cuda/launcher.h"
#include "weft/packing.h"

#ifdef __CUDA_ARCH__
#define WEFT_UNROLL _Pragma("unroll")  // so that an array stays in registers
#else
#define WEFT_UNROLL
#endif

// All the arithmetic and indexing of the GPU kernels, in a form that the host can run too.
//
// A kernel works on items(). One that has lanes() gives each item so many threads: every lane first
// gives its measure(), and these are merged. If the kernel has a peak(), the highest of those is
// found next. Then every lane calls write().
namespace weft::cuda {

constexpr int kMostLanes = 256;

template <class K>
concept HasLanes = requires(const K& kernel) { kernel.lanes(); };

/// A power of two that leaves each lane up to `each` of the pieces, where that can be.
inline int lanes_for(int64_t pieces, int64_t each = 4) {
  int lanes = 2;
  while (lanes < kMostLanes && lanes * each < pieces) {
    lanes *= 2;
  }
  return lanes;
}

/// A thread among those of an item.
struct Lane {
  int index;
  int count;
};

template <class T>
struct alignas(16) Pack {
  T values[kPack];  // NOLINT(modernize-avoid-c-arrays): std::array is host code
};

template <class T>
WEFT_HOST_DEVICE Pack<float> load(const void* data, int64_t pack) {
  const Pack<T> stored = static_cast<const Pack<T>*>(data)[pack];
  Pack<float> wide{};
  for (int i = 0; i < kPack; ++i) {
    wide.values[i] = static_cast<float>(stored.values[i]);
  }
  return wide;
}

template <class T>
WEFT_HOST_DEVICE void store(const Pack<float>& wide, void* data, int64_t pack) {
  Pack<T> stored{};
  for (int i = 0; i < kPack; ++i) {
    stored.values[i] = static_cast<T>(wide.values[i]);
  }
  static_cast<Pack<T>*>(data)[pack] = stored;
}

WEFT_HOST_DEVICE float silu_of(float x) { return x / (1 + expf(-x)); }

WEFT_HOST_DEVICE Pack<float> scaled(Pack<float> x, float factor, const Pack<float>& gains) {
  for (int i = 0; i < kPack; ++i) {
    x.values[i] *= factor * gains.values[i];
  }
  return x;
}

/// Turns each pair by a cosine and a sine.
WEFT_HOST_DEVICE Pack<float> rotated(const Pack<float>& x, const Pack<float>& turn) {
  Pack<float> result{};
  for (int i = 0; i < kPack; i += 2) {
    result.values[i] = x.values[i] * turn.values[i] - x.values[i + 1] * turn.values[i + 1];
    result.values[i + 1] = x.values[i] * turn.values[i + 1] + x.values[i + 1] * turn.values[i];
  }
  return result;
}

/// Kept about the mean, so that a large mean costs no precision.
struct Moments {
  float count = 0;
  float mean = 0;
  float squares = 0;  // the sum of squared distances from the mean

  WEFT_HOST_DEVICE static Moments of(const Pack<float>& pack) {
    Moments moments{kPack, 0, 0};
    for (const float value : pack.values) {
      moments.mean += value / kPack;
    }
    for (const float value : pack.values) {
      moments.squares += (value - moments.mean) * (value - moments.mean);
    }
    return moments;
  }

  WEFT_HOST_DEVICE void merge(const Moments& other) {
    const float share = other.count / fmaxf(count + other.count, 1);
    const float gap = other.mean - mean;
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
  }

  /// One over the root of the mean square distance from `center`.
  WEFT_HOST_DEVICE float inverse_spread(float center, float eps) const {
    return 1 / sqrtf(squares / count + (mean - center) * (mean - center) + eps);
  }
};

/// Visits a lane's packs of a row. It loads several at once, as a GPU waits long for each.
template <class T, class Visit>
WEFT_HOST_DEVICE void for_each_pack(const void* data, int64_t row, int64_t packs, Lane lane,
                                    Visit visit) {
  constexpr int kAtOnce = 4;
  const Pack<T>* stored = static_cast<const Pack<T>*>(data) + row * packs;
  const int end = static_cast<int>(packs);
  for (int first = lane.index; first < end; first += kAtOnce * lane.count) {
    Pack<T> held[kAtOnce];  // NOLINT(modernize-avoid-c-arrays)
    WEFT_UNROLL
    for (int i = 0; i < kAtOnce; ++i) {
      const int pack = first + i * lane.count;
      held[i] = stored[pack < end ? pack : first];
    }
    WEFT_UNROLL
    for (int i = 0; i < kAtOnce; ++i) {
      if (const int pack = first + i * lane.count; pack < end) {
        visit(pack, load<T>(held, i));
      }
    }
  }
}

template <class T>
WEFT_HOST_DEVICE Moments measure_row(const void* data, int64_t row, int64_t packs, Lane lane) {
  Moments moments;
  for_each_pack<T>(data, row, packs, lane,
                   [&](int /*pack*/, const Pack<float>& x) { moments.merge(Moments::of(x)); });
  return moments;
}

template <class T, class Arguments>
struct Kernel;

/// An item is a row.
template <class T>
struct Kernel<T, Normalize> : Normalize {
  int lanes() const { return lanes_for(width / kPack); }
  WEFT_HOST_DEVICE int64_t items() const { return rows; }

  WEFT_HOST_DEVICE Moments measure(int64_t row, Lane lane) const {
    return measure_row<T>(in, row, width / kPack, lane);
  }

  WEFT_HOST_DEVICE Pack<float> normalized(Pack<float> x, int64_t pack,
                                          const Moments& moments) const {
    const float center = centered ? moments.mean : 0;
    const float factor = moments.inverse_spread(center, eps);
    const Pack<float> gains = load<T>(gain, pack);
    const Pack<float> shifts = shift != nullptr ? load<T>(shift, pack) : Pack<float>{};
    for (int i = 0; i < kPack; ++i) {
      const float value =
          (x.values[i] - center) * factor * (gain_offset + gains.values[i]) + shifts.values[i];
      x.values[i] = silu ? silu_of(value) : value;
    }
    return x;
  }

  WEFT_HOST_DEVICE void write(int64_t row, Lane lane, const Moments& moments) const {
    const int64_t packs = width / kPack;
    for_each_pack<T>(in, row, packs, lane, [&](int pack, const Pack<float>& x) {
      store<T>(normalized(x, pack, moments), out, row * packs + pack);
    });
  }
};

/// An item is one head of one token's query or key.
template <class T>
struct Kernel<T, QkNormRope> : QkNormRope {
  int lanes() const { return lanes_for(head_size / kPack); }
  WEFT_HOST_DEVICE int64_t items() const { return tokens * 2 * heads; }
  WEFT_HOST_DEVICE int64_t token(int64_t item) const { return item / (2 * heads); }
  /// Skips the value heads of the tokens before.
  WEFT_HOST_DEVICE int64_t row(int64_t item) const { return item + token(item) * heads; }

  WEFT_HOST_DEVICE Moments measure(int64_t item, Lane lane) const {
    return measure_row<T>(qkv, row(item), head_size / kPack, lane);
  }

  WEFT_HOST_DEVICE void write(int64_t item, Lane lane, const Moments& moments) const {
    const int64_t packs = head_size / kPack;
    const float factor = moments.inverse_spread(0, eps);
    const bool is_key = item - token(item) * 2 * heads >= heads;
    for_each_pack<T>(qkv, row(item), packs, lane, [&](int pack, const Pack<float>& stored) {
      const Pack<float> x = scaled(stored, factor, load<T>(gains, is_key ? packs + pack : pack));
      store<T>(rotated(x, load<float>(rotation, token(item) * packs + pack)), qkv,
               row(item) * packs + pack);
    });
  }
};

/// An item is one part of one token.
template <class T>
struct Kernel<T, SumSquares> : SumSquares {
  int lanes() const { return lanes_for(width / kPack); }
  WEFT_HOST_DEVICE int64_t items() const { return tokens * parts; }

  WEFT_HOST_DEVICE Moments measure(int64_t item, Lane lane) const {
    return measure_row<T>(static_cast<T*>(data) + item / parts * token_stride, item % parts,
                          width / kPack, lane);
  }

  WEFT_HOST_DEVICE void write(int64_t item, Lane lane, const Moments& moments) const {
    if (lane.index == 0) {
      sums[item] = moments.squares + moments.count * moments.mean * moments.mean;
    }
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleAndRotate> : ScaleAndRotate {
  WEFT_HOST_DEVICE int64_t items() const { return tokens * parts * width / kPack; }

  WEFT_HOST_DEVICE void write(int64_t item) const {
    const int64_t packs = parts * width / kPack;
    const int64_t token = item / packs;
    const int64_t pack = item % packs;
    T* row = static_cast<T*>(data) + token * token_stride;
    Pack<float> x =
        scaled(load<T>(row, pack), factors[item / (width / kPack)], load<T>(gains, pack));
    if (rotation != nullptr) {
      x = rotated(x, load<float>(rotation + token * period, pack % (period / kPack)));
    }
    store<T>(x, row, pack);
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, GatedAdd> : GatedAdd {
  WEFT_HOST_DEVICE int64_t items() const { return rows * width / kPack; }

  WEFT_HOST_DEVICE void write(int64_t pack) const {
    Pack<float> sum = load<T>(residual, pack);
    const Pack<float> gates = load<T>(gate, pack % (width / kPack));
    const Pack<float> update =
        x != nullptr ? load<T>(x, pack) : Pack<float>{{1, 1, 1, 1, 1, 1, 1, 1}};
    for (int i = 0; i < kPack; ++i) {
      sum.values[i] += gates.values[i] * update.values[i];
    }
    store<T>(sum, residual, pack);
  }
};

/// An item is a pack of channels in one run of pixels.
template <class T>
struct Kernel<T, RunMoments> : RunMoments {
  WEFT_HOST_DEVICE int64_t items() const {
    return (pixels + run_length - 1) / run_length * (channels / kPack);
  }

  WEFT_HOST_DEVICE void write(int64_t item) const {
    const int64_t packs = channels / kPack;
    const int64_t run = item / packs;
    const int64_t pack = item % packs;
    Pack<float> means{};
    Pack<float> variances{};
    float count = 0;
    const int64_t first = run * run_length;
    const int64_t length = pixels - first < run_length ? pixels - first : run_length;
    const Lane down_the_run{static_cast<int>(pack), static_cast<int>(packs)};
    for_each_pack<T>(static_cast<const T*>(in) + first * channels, 0, length * packs, down_the_run,
                     [&](int /*pack*/, const Pack<float>& x) {
                       const float share = 1 / ++count;
                       for (int i = 0; i < kPack; ++i) {
                         const float gap = x.values[i] - means.values[i];
                         means.values[i] += gap * share;
                         variances.values[i] =
                             (1 - share) * (variances.values[i] + gap * gap * share);
                       }
                     });
    store<float>(means, out, 2 * run * packs + pack);
    store<float>(variances, out, (2 * run + 1) * packs + pack);
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleChannels> : ScaleChannels {
  WEFT_HOST_DEVICE int64_t items() const { return pixels * channels / kPack; }

  WEFT_HOST_DEVICE void write(int64_t pack) const {
    Pack<float> x = load<T>(in, pack);
    const Pack<float> scales = load<float>(scale, pack % (channels / kPack));
    const Pack<float> shifts = load<float>(shift, pack % (channels / kPack));
    for (int i = 0; i < kPack; ++i) {
      const float value = x.values[i] * scales.values[i] + shifts.values[i];
      x.values[i] = silu ? silu_of(value) : value;
    }
    store<T>(x, out, pack);
  }
};

}  // namespace weft::cuda
