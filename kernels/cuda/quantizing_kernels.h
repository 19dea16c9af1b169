#pragma once

#include <type_traits>

#include "kernels/cuda/kernels.h"

// The kernels before and after a product in 8 bits, in the form that kernels.h describes.
namespace weft::cuda {

template <class Byte>
struct QuantizeTo : Normalize {
  bool gelu_tanh;
};

template <class K>
concept HasPeak = requires { &K::peak; };

/// Unlike fmaxf, it keeps a NaN.
WEFT_HOST_DEVICE float higher(float one, float other) {
#ifdef __CUDA_ARCH__
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(one) : "f"(other));
  return one;
#else
  return one >= other || std::isnan(one) ? one : other;
#endif
}

/// The values are within the byte's range.
template <class Byte>
WEFT_HOST_DEVICE void store_bytes(const Pack<float>& values, void* data, int64_t pack) {
  struct alignas(kPack) Bytes {
    Byte values[kPack];  // NOLINT(modernize-avoid-c-arrays)
  } bytes;
  WEFT_UNROLL
  for (int i = 0; i < kPack; ++i) {
    if constexpr (std::is_same_v<Byte, int8_t>) {
      // The sum's last bits are the rounded value. A GPU's conversions are 8 times slower.
      bytes.values[i] =
          static_cast<Byte>(__builtin_bit_cast(uint32_t, values.values[i] + 0x1.8p23F));
    } else {
      bytes.values[i] = static_cast<Byte>(values.values[i]);
    }
  }
  static_cast<Bytes*>(data)[pack] = bytes;
}

WEFT_HOST_DEVICE float gelu_tanh_of(float x) {
  constexpr float kSlope = 1.5957691216F;  // 2 * sqrt(2 / pi)
  return x / (1 + expf(-kSlope * x * (1 + 0.044715F * x * x)));
}

/// Whether the kernel needs its lanes' measures.
template <class K>
WEFT_HOST_DEVICE bool measures(const K& kernel) {
  if constexpr (HasPeak<K>) {
    return kernel.is_measured();
  } else {
    return true;
  }
}

/// An item is a row. Its values are computed twice, for the peak and for the result, which costs
/// less than to store them between. A lane rotates a block by itself, so blocks are the smallest.
template <class T, class Byte>
struct Kernel<T, QuantizeTo<Byte>> : QuantizeTo<Byte> {
  static constexpr bool kRotates = std::is_same_v<Byte, int8_t>;
  static constexpr int kPacks = kSmallestRotation / kPack;
  static constexpr float kGrowth = kRotates ? 8 : 1;  // the root of a rotation's size

  int lanes() const {
    return kRotates ? lanes_for(depth() / kSmallestRotation, 1) : lanes_for(depth() / kPack);
  }
  WEFT_HOST_DEVICE int64_t items() const { return this->rows; }
  WEFT_HOST_DEVICE int64_t depth() const {
    return (this->width + kSmallestRotation - 1) / kSmallestRotation * kSmallestRotation;
  }

  WEFT_HOST_DEVICE bool is_measured() const { return this->gain != nullptr; }
  WEFT_HOST_DEVICE Moments measure(int64_t row, Lane lane) const {
    return measure_row<T>(this->in, row, this->width / kPack, lane);
  }

  WEFT_HOST_DEVICE Pack<float> begun(Pack<float> x, int64_t pack, const Moments& moments) const {
    if (is_measured()) {
      x = Kernel<T, Normalize>{*this}.normalized(x, pack, moments);
    }
    if (this->gelu_tanh) {
      for (float& value : x.values) {
        value = gelu_tanh_of(value);
      }
    }
    return x;
  }

  template <class Visit>
  WEFT_HOST_DEVICE void visit_rotated(int64_t row, int first, const Moments& moments,
                                      Visit visit) const {
    const int64_t packs = this->width / kPack;
    Pack<float> block[kPacks];  // NOLINT(modernize-avoid-c-arrays)
    const auto at = [&](int i) -> float& { return block[i / kPack].values[i % kPack]; };
    WEFT_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      block[i] = load<T>(this->in, row * packs + (first + i < packs ? first + i : 0));
    }
    WEFT_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      block[i] = first + i < packs ? begun(block[i], first + i, moments) : Pack<float>{};
    }
    WEFT_UNROLL
    for (int i = 0; i < kSmallestRotation; ++i) {
      at(i) = (kRotationSigns >> i & 1) != 0 ? -at(i) : at(i);
    }
    WEFT_UNROLL
    for (int stage = 0; stage < 6; ++stage) {
      WEFT_UNROLL
      for (int i = 0; i < kSmallestRotation; ++i) {
        if (const int partner = i | 1 << stage; partner != i) {
          const float one = at(i);
          at(i) = one + at(partner);
          at(partner) = one - at(partner);
        }
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      visit(first + i, block[i]);
    }
  }

  /// Visits the lane's packs of the row, up to its depth, as they are before scaling.
  template <class Visit>
  WEFT_HOST_DEVICE void visit_values(int64_t row, Lane lane, const Moments& moments,
                                     Visit visit) const {
    const int packs = static_cast<int>(this->width / kPack);
    if constexpr (kRotates) {
      for (int first = lane.index * kPacks; first < packs; first += lane.count * kPacks) {
        visit_rotated(row, first, moments, visit);
      }
    } else {
      for_each_pack<T>(this->in, row, packs, lane, [&](int pack, const Pack<float>& x) {
        visit(pack, begun(x, pack, moments));
      });
      for (int pack = packs + lane.index; pack < depth() / kPack; pack += lane.count) {
        visit(pack, Pack<float>{});
      }
    }
  }

  WEFT_HOST_DEVICE float peak(int64_t row, Lane lane, const Moments& moments) const {
    float highest = kSmallestPeak;
    visit_values(row, lane, moments, [&](int /*pack*/, const Pack<float>& x) {
      for (const float value : x.values) {
        highest = higher(highest, fabsf(value));
      }
    });
    return highest;
  }

  WEFT_HOST_DEVICE void write(int64_t row, Lane lane, const Moments& moments, float peak) const {
    const float step = peak / (kRotates ? kLargestInt8 : kLargestFp8);
    const float factor = 1 / step;
    uint8_t* bytes = static_cast<uint8_t*>(this->out) + row * (depth() + kRowTail);
    visit_values(row, lane, moments, [&](int pack, Pack<float> x) {
      for (float& value : x.values) {
        value *= factor;
      }
      store_bytes<Byte>(x, bytes, pack);
    });
    if (lane.index == 0) {
      *reinterpret_cast<float*>(bytes + depth()) = step / kGrowth;
    }
  }
};

/// An item is a pack.
template <class T>
struct Kernel<T, ScaleSums> : ScaleSums {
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
