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
// A kernel works on items(), each with kLanes threads. Where that is more than one, every lane
// first gives its measure(), and these are merged. If the kernel has a peak(), the highest of those
// is found next. Then every lane calls write().
namespace weft::cuda {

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

template <class T, int kLanes>
WEFT_HOST_DEVICE Moments measure_row(const void* data, int64_t row, int64_t packs, int lane) {
  Moments moments;
  for (int64_t pack = lane; pack < packs; pack += kLanes) {
    moments.merge(Moments::of(load<T>(data, row * packs + pack)));
  }
  return moments;
}

template <class T, class Arguments>
struct Kernel;

/// An item is a row.
template <class T>
struct Kernel<T, Normalize> : Normalize {
  static constexpr int kLanes = 32;

  WEFT_HOST_DEVICE int64_t items() const { return rows; }

  WEFT_HOST_DEVICE Moments measure(int64_t row, int lane) const {
    return measure_row<T, kLanes>(in, row, width / kPack, lane);
  }

  WEFT_HOST_DEVICE Pack<float> normalized(int64_t row, int64_t pack, const Moments& moments) const {
    const float center = centered ? moments.mean : 0;
    const float factor = moments.inverse_spread(center, eps);
    Pack<float> x = load<T>(in, row * (width / kPack) + pack);
    const Pack<float> gains = load<T>(gain, pack);
    const Pack<float> shifts = shift != nullptr ? load<T>(shift, pack) : Pack<float>{};
    for (int i = 0; i < kPack; ++i) {
      const float value =
          (x.values[i] - center) * factor * (gain_offset + gains.values[i]) + shifts.values[i];
      x.values[i] = silu ? silu_of(value) : value;
    }
    return x;
  }

  WEFT_HOST_DEVICE void write(int64_t row, int lane, const Moments& moments) const {
    const int64_t packs = width / kPack;
    for (int64_t pack = lane; pack < packs; pack += kLanes) {
      store<T>(normalized(row, pack, moments), out, row * packs + pack);
    }
  }
};

/// An item is one head of one token's query or key.
template <class T>
struct Kernel<T, QkNormRope> : QkNormRope {
  static constexpr int kLanes = 16;

  WEFT_HOST_DEVICE int64_t items() const { return tokens * 2 * heads; }
  WEFT_HOST_DEVICE int64_t token(int64_t item) const { return item / (2 * heads); }
  /// Skips the value heads of the tokens before.
  WEFT_HOST_DEVICE int64_t row(int64_t item) const { return item + token(item) * heads; }

  WEFT_HOST_DEVICE Moments measure(int64_t item, int lane) const {
    return measure_row<T, kLanes>(qkv, row(item), head_size / kPack, lane);
  }

  WEFT_HOST_DEVICE void write(int64_t item, int lane, const Moments& moments) const {
    const int64_t packs = head_size / kPack;
    const float factor = moments.inverse_spread(0, eps);
    const bool is_key = item - token(item) * 2 * heads >= heads;
    for (int64_t pack = lane; pack < packs; pack += kLanes) {
      const Pack<float> x = scaled(load<T>(qkv, row(item) * packs + pack), factor,
                                   load<T>(gains, is_key ? packs + pack : pack));
      store<T>(rotated(x, load<float>(rotation, token(item) * packs + pack)), qkv,
               row(item) * packs + pack);
    }
  }
};

/// An item is one part of one token.
template <class T>
struct Kernel<T, SumSquares> : SumSquares {
  static constexpr int kLanes = 32;

  WEFT_HOST_DEVICE int64_t items() const { return tokens * parts; }

  WEFT_HOST_DEVICE Moments measure(int64_t item, int lane) const {
    return measure_row<T, kLanes>(static_cast<T*>(data) + item / parts * token_stride, item % parts,
                                  width / kPack, lane);
  }

  WEFT_HOST_DEVICE void write(int64_t item, int lane, const Moments& moments) const {
    if (lane == 0) {
      sums[item] = moments.squares + moments.count * moments.mean * moments.mean;
    }
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleAndRotate> : ScaleAndRotate {
  static constexpr int kLanes = 1;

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
  static constexpr int kLanes = 1;

  WEFT_HOST_DEVICE int64_t items() const { return rows * width / kPack; }

  WEFT_HOST_DEVICE void write(int64_t pack) const {
    Pack<float> sum = load<T>(residual, pack);
    const Pack<float> gates = load<T>(gate, pack % (width / kPack));
    const Pack<float> update = load<T>(x, pack);
    for (int i = 0; i < kPack; ++i) {
      sum.values[i] += gates.values[i] * update.values[i];
    }
    store<T>(sum, residual, pack);
  }
};

/// An item is a pack of channels in one run of pixels.
template <class T>
struct Kernel<T, RunMoments> : RunMoments {
  static constexpr int kLanes = 1;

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
    for (int64_t pixel = run * run_length; pixel < (run + 1) * run_length && pixel < pixels;
         ++pixel) {
      const Pack<float> x = load<T>(in, pixel * packs + pack);
      const float share = 1 / ++count;
      for (int i = 0; i < kPack; ++i) {
        const float gap = x.values[i] - means.values[i];
        means.values[i] += gap * share;
        variances.values[i] = (1 - share) * (variances.values[i] + gap * gap * share);
      }
    }
    store<float>(means, out, 2 * run * packs + pack);
    store<float>(variances, out, (2 * run + 1) * packs + pack);
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleChannels> : ScaleChannels {
  static constexpr int kLanes = 1;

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
