#pragma once

#include <type_traits>

#include "kernels/cuda/kernels.h"

// The kernels before and after a product in 8 bits, in the form that kernels.h describes.
namespace weft::cuda {

template <class Byte>
struct QuantizeTo : Normalize {
  bool gelu_tanh;
};

template <class K, class = void>
constexpr bool kHasPeak = false;
template <class K>
constexpr bool kHasPeak<K, std::void_t<decltype(&K::peak)>> = true;

/// Unlike fmaxf, it keeps a NaN.
WEFT_HOST_DEVICE float higher(float one, float other) {
  return one >= other ? one : other >= one ? other : one + other;
}

WEFT_HOST_DEVICE float gelu_tanh_of(float x) {
  constexpr float kSlope = 1.5957691216F;  // 2 * sqrt(2 / pi)
  return x / (1 + expf(-kSlope * x * (1 + 0.044715F * x * x)));
}

/// An item is a row. Its values are computed twice, for the peak and for the result, which costs
/// less than to store them between. A lane rotates a block by itself, so blocks are the smallest.
template <class T, class Byte>
struct Kernel<T, QuantizeTo<Byte>> : QuantizeTo<Byte> {
  static constexpr int kLanes = 32;
  static constexpr bool kRotates = std::is_same_v<Byte, int8_t>;
  static constexpr int kBlock = kRotates ? kSmallestRotation : kPack;
  static constexpr float kGrowth = kRotates ? 8 : 1;  // the root of a rotation's size

  struct Block {
    float values[kBlock];  // NOLINT(modernize-avoid-c-arrays): std::array is host code
  };
  struct alignas(kPack) Bytes {
    Byte values[kPack];  // NOLINT(modernize-avoid-c-arrays)
  };

  WEFT_HOST_DEVICE int64_t items() const { return this->rows; }
  WEFT_HOST_DEVICE int64_t depth() const {
    return (this->width + kSmallestRotation - 1) / kSmallestRotation * kSmallestRotation;
  }

  WEFT_HOST_DEVICE Moments measure(int64_t row, int lane) const {
    return this->gain != nullptr ? measure_row<T, kLanes>(this->in, row, this->width / kPack, lane)
                                 : Moments{};
  }

  WEFT_HOST_DEVICE Pack<float> pack_at(int64_t row, int64_t pack, const Moments& moments) const {
    const int64_t packs = this->width / kPack;
    if (pack >= packs) {
      return {};
    }
    Pack<float> x = this->gain != nullptr
                        ? Kernel<T, Normalize>{*this}.normalized(row, pack, moments)
                        : load<T>(this->in, row * packs + pack);
    if (this->gelu_tanh) {
      for (float& value : x.values) {
        value = gelu_tanh_of(value);
      }
    }
    return x;
  }

  WEFT_HOST_DEVICE Block block_at(int64_t row, int64_t first, const Moments& moments) const {
    Block block{};
    WEFT_UNROLL
    for (int start = 0; start < kBlock; start += kPack) {
      const Pack<float> x = pack_at(row, (first + start) / kPack, moments);
      WEFT_UNROLL
      for (int i = 0; i < kPack; ++i) {
        const bool flips = kRotates && (kRotationSigns >> (start + i) & 1) != 0;
        block.values[start + i] = flips ? -x.values[i] : x.values[i];
      }
    }
    WEFT_UNROLL
    for (int stage = 0; stage < (kRotates ? 6 : 0); ++stage) {
      WEFT_UNROLL
      for (int i = 0; i < kBlock; ++i) {
        if (const int partner = i | 1 << stage; partner != i) {
          const float one = block.values[i];
          block.values[i] = one + block.values[partner];
          block.values[partner] = one - block.values[partner];
        }
      }
    }
    return block;
  }

  WEFT_HOST_DEVICE float peak(int64_t row, int lane, const Moments& moments) const {
    float highest = kSmallestPeak;
    for (int64_t first = int64_t{lane} * kBlock; first < depth();
         first += int64_t{kLanes} * kBlock) {
      const Block block = block_at(row, first, moments);
      WEFT_UNROLL
      for (const float value : block.values) {
        highest = higher(highest, fabsf(value));
      }
    }
    return highest;
  }

  WEFT_HOST_DEVICE void write(int64_t row, int lane, const Moments& moments, float peak) const {
    const float step = peak / (kRotates ? kLargestInt8 : kLargestFp8);
    const float factor = 1 / step;
    Bytes* to = static_cast<Bytes*>(this->out) + row * (depth() + kRowTail) / kPack;
    for (int64_t first = int64_t{lane} * kBlock; first < depth();
         first += int64_t{kLanes} * kBlock) {
      const Block block = block_at(row, first, moments);
      WEFT_UNROLL
      for (int start = 0; start < kBlock; start += kPack) {
        Bytes bytes;
        WEFT_UNROLL
        for (int i = 0; i < kPack; ++i) {
          const float value = block.values[start + i] * factor;
          bytes.values[i] = static_cast<Byte>(kRotates ? rintf(value) : value);
        }
        to[(first + start) / kPack] = bytes;
      }
    }
    if (lane == 0) {
      *reinterpret_cast<float*>(to + depth() / kPack) = step / kGrowth;
    }
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleSums> : ScaleSums {
  static constexpr int kLanes = 1;

  WEFT_HOST_DEVICE int64_t items() const { return rows * width / kPack; }

  WEFT_HOST_DEVICE void write(int64_t pack) const {
    const int64_t packs = width / kPack;
    Pack<float> x = scaled(load<int32_t>(sums, pack), row_scales[pack / packs * scale_stride],
                           load<float>(column_scales, pack % packs));
    const Pack<float> biases = bias != nullptr ? load<T>(bias, pack % packs) : Pack<float>{};
    for (int i = 0; i < kPack; ++i) {
      x.values[i] += biases.values[i];
    }
    store<T>(x, out, pack);
  }
};

}  // namespace weft::cuda
