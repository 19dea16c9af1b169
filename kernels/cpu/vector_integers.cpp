#include "kernels/cpu/vector_integers.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "weft/quantization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/vector_integers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Wide>;

/// Minus one where `bits` has a one, and otherwise one.
constexpr std::array<float, kSmallestRotation> signs_of(uint64_t bits) {
  std::array<float, kSmallestRotation> signs{};
  for (size_t i = 0; i < signs.size(); ++i) {
    signs[i] = (bits >> i & 1) != 0 ? -1 : 1;
  }
  return signs;
}

/// The Hadamard transform's stages from kStride up that stay within a vector.
template <int kStride = 1>
HWY_INLINE hn::Vec<Wide> mix_lanes(hn::Vec<Wide> x) {
  if constexpr (kStride < hn::MaxLanes(Wide())) {
    if (kStride < hn::Lanes(Wide())) {
      static constexpr auto kSigns = signs_of(~(~uint64_t{0} / ((uint64_t{1} << kStride) + 1)));
      static constexpr auto kPartners = [] {
        std::array<int32_t, hn::MaxLanes(Wide())> lanes{};
        for (int lane = 0; lane < std::ssize(lanes); ++lane) {
          lanes[lane] = lane ^ kStride;
        }
        return lanes;
      }();
      const auto partner = hn::TableLookupLanes(x, hn::SetTableIndices(Wide(), kPartners.data()));
      return mix_lanes<2 * kStride>(hn::MulAdd(x, load(Wide(), kSigns.data()), partner));
    }
  }
  return x;
}

/// Leaves the block longer by the root of its size.
HWY_INLINE void rotate(float* block, int64_t size) {
  static constexpr auto kSigns = signs_of(kRotationSigns);
  const Wide d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  for (int64_t i = 0; i < size; i += lanes) {
    const auto signs = load(d, kSigns.data() + (i & (kSmallestRotation - 1)));
    store(d, mix_lanes(hn::Mul(load(d, block + i), signs)), block + i);
  }
  for (int64_t stride = lanes; stride < size; stride *= 2) {
    for (int64_t i = 0; i < size; i = (i + stride + lanes) & ~stride) {
      const auto first = load(d, block + i);
      const auto second = load(d, block + i + stride);
      store(d, hn::Add(first, second), block + i);
      store(d, hn::Sub(first, second), block + i + stride);
    }
  }
}

/// It compares bits, among which NaN is the largest.
HWY_INLINE float peak_of(const float* row, int64_t depth) {
  const Integers bits;
  auto peaks = hn::BitCast(bits, hn::Set(Wide(), kSmallestPeak));
  for (int64_t i = 0; i < depth; i += static_cast<int64_t>(hn::Lanes(bits))) {
    peaks = hn::Max(peaks, hn::BitCast(bits, hn::Abs(load(Wide(), row + i))));
  }
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(bits, peaks)));
}

void rotate_and_round(const Rows& values, const Rows& out) {
  const Wide d;
  const hn::Rebind<uint8_t, Wide> bytes;
  const int64_t depth = values.width;
  const int64_t size = rotation_size(depth);
  for (int64_t row = 0; row < values.count; ++row) {
    auto* from = static_cast<float*>(values.slice(row, 1).data);
    auto* to = static_cast<uint8_t*>(out.slice(row, 1).data);
    for (int64_t block = 0; block < depth; block += size) {
      rotate(from + block, size);
    }
    const float step = peak_of(from, depth) / kLargestInt8;
    const auto factor = hn::Set(d, 1 / step);
    for (int64_t i = 0; i < depth; i += static_cast<int64_t>(hn::Lanes(d))) {
      const auto shifted = hn::MulAdd(load(d, from + i), factor, hn::Set(d, kByteOffset + 0.5F));
      hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(Integers(), shifted)), bytes, to + i);
    }
    const float scale = step / std::sqrt(static_cast<float>(size));
    std::memcpy(to + depth, &scale, sizeof scale);
  }
}

void scale_sums(const Rows& sums, const Rows& left, OutputScales outputs) {
  const int64_t width = sums.width;
  for (int64_t row = 0; row < sums.count; ++row) {
    float scale = 0;
    std::memcpy(&scale, left.block(row, 1, left.width - kRowTail, 0).data, sizeof scale);
    float* values = static_cast<float*>(sums.data) + row * sums.stride;
    for_lanes(width, [=]<class D>(D d, int64_t i) HWY_ATTR {
      const hn::RebindToSigned<D> whole;
      const auto sum =
          hn::Sub(hn::BitCast(whole, load(d, values + i)), hn::LoadU(whole, outputs.offsets + i));
      store(d,
            hn::Mul(hn::ConvertTo(d, sum), hn::Mul(load(d, outputs.scales + i), hn::Set(d, scale))),
            values + i);
    });
  }
}

void widen_bytes(const Rows& in, const Rows& out) {
  for (int64_t row = 0; row < in.count; ++row) {
    const int8_t* from = static_cast<const int8_t*>(in.data) + row * in.stride;
    float* to = static_cast<float*>(out.data) + row * out.stride;
    for_lanes(in.width, [=]<class D>(D d, int64_t i) HWY_ATTR {
      const auto whole =
          hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<int8_t, D>(), from + i));
      store(d, hn::ConvertTo(d, whole), to + i);
    });
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(rotate_and_round);
HWY_EXPORT(scale_sums);
HWY_EXPORT(widen_bytes);

void rotate_and_round(const Rows& values, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(rotate_and_round)(values, out);
}

void scale_sums(const Rows& sums, const Rows& left, OutputScales outputs) {
  HWY_DYNAMIC_DISPATCH(scale_sums)(sums, left, outputs);
}

void widen_bytes(const Rows& in, const Rows& out) { HWY_DYNAMIC_DISPATCH(widen_bytes)(in, out); }

}  // namespace weft::cpu
#endif
