#pragma once

#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "weft/packing.h"

// The values of each packing, for the host's loops and for a GPU's threads alike. The loops over a
// run have no branch, so that a compiler makes vectors of them.
namespace weft {

namespace unpacking {

using Bytes = const uint8_t* __restrict;

WEFT_HOST_DEVICE float float_of(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

WEFT_HOST_DEVICE uint32_t mask_of(bool condition) { return -static_cast<uint32_t>(condition); }

/// A small float whose sign is its highest bit. From `kNotFinite` on, its magnitudes are NaN.
template <int kExponentBits, int kFractionBits, int kNotFinite>
WEFT_HOST_DEVICE float small_float(uint32_t bits) {
  constexpr int kBits = kExponentBits + kFractionBits;
  constexpr uint32_t kRebias = (128 - (1 << (kExponentBits - 1))) << 23;
  const uint32_t magnitude = bits & ((1 << kBits) - 1);
  const uint32_t sign = bits >> kBits << 31;
  // A denormal is what it would be with the lowest exponent, less the leading one.
  const uint32_t if_denormal = mask_of(magnitude < (1 << kFractionBits));
  const uint32_t wide = (magnitude << (23 - kFractionBits)) + kRebias + (if_denormal & 1 << 23);
  const uint32_t if_not_finite = mask_of(magnitude >= kNotFinite);
  return float_of(sign | wide | (if_not_finite & 0x7FC00000)) -
         float_of(sign | (if_denormal & (kRebias + (1 << 23))));
}

WEFT_HOST_DEVICE float half_at(Bytes at) { return small_float<5, 10, 0x7C00>(at[0] | at[1] << 8); }

/// Value i is step * whole(i) + offset.
template <class Whole>
WEFT_HOST_DEVICE void fill(float* __restrict run, float step, float offset, const Whole& whole) {
  for (int i = 0; i < kPackedRun; ++i) {
    run[i] = step * static_cast<float>(whole(i)) + offset;
  }
}

/// Blocks of 32: a step, perhaps an offset, perhaps the fifth bits, and then nibbles.
template <bool kHasOffset, bool kHasFifth>
WEFT_HOST_DEVICE void nibbles(Bytes block, int index, float* run) {
  const Bytes fifth = block + (kHasOffset ? 4 : 2) + 2 * int64_t{index};
  const Bytes low = block + (kHasOffset ? 4 : 2) + (kHasFifth ? 4 : 0);
  const int high = kHasFifth ? fifth[0] | fifth[1] << 8 : 0;
  constexpr int kMiddle = kHasOffset ? 0 : 8 << static_cast<int>(kHasFifth);
  fill(run, half_at(block), kHasOffset ? half_at(block + 2) : 0,
       [&](int i) { return ((low[i] >> 4 * index & 15) | (high >> i & 1) << 4) - kMiddle; });
}

/// Where a run's bits lie among 256 values of kBits each, which fill kStripe bytes before the next
/// bits of those bytes.
template <int kBits, int kStripe = 32>
struct Field {
  static constexpr int kRuns = kStripe / kPackedRun;
  static constexpr int kLayers = 8 / kBits;

  WEFT_HOST_DEVICE Field(Bytes all, int index)
      : bytes(all + (index / (kRuns * kLayers) * kStripe + index % kRuns * kPackedRun)),
        shift(index / kRuns % kLayers * kBits) {}
  WEFT_HOST_DEVICE int operator()(int i) const { return bytes[i] >> shift & ((1 << kBits) - 1); }

  Bytes bytes;
  int shift;
};

WEFT_HOST_DEVICE void q2_k(Bytes block, int index, float* run) {
  fill(run, half_at(block + 80) * static_cast<float>(block[index] & 15),
       -half_at(block + 82) * static_cast<float>(block[index] >> 4), Field<2>(block + 16, index));
}

WEFT_HOST_DEVICE void q3_k(Bytes block, int index, float* run) {
  const int scale = (block[96 + index % 8] >> index / 8 * 4 & 15) |
                    (block[104 + index % 4] >> index / 4 * 2 & 3) << 4;
  const Field<1> high(block, index);
  const Field<2> low(block + 32, index);
  fill(run, half_at(block + 108) * static_cast<float>(scale - 32), 0,
       [&](int i) { return (low(i) | high(i) << 2) - 4; });
}

/// Each 32 values have six bits of scale and six of offset.
template <bool kHasFifth>
WEFT_HOST_DEVICE void nibbles_k(Bytes block, int index, float* run) {
  const Bytes at = block + 4 + index / 2 % 4;
  const int scale = index < 8 ? at[0] & 63 : (at[8] & 15) | at[0] >> 6 << 4;
  const int offset = index < 8 ? at[4] & 63 : at[8] >> 4 | at[4] >> 6 << 4;
  const Field<1> high(block + 16, index);
  const Field<4> low(block + (kHasFifth ? 48 : 16), index);
  fill(run, half_at(block) * static_cast<float>(scale),
       -half_at(block + 2) * static_cast<float>(offset),
       [&](int i) { return low(i) | (kHasFifth ? high(i) << 4 : 0); });
}

WEFT_HOST_DEVICE void q6_k(Bytes block, int index, float* run) {
  const Field<4, 64> low(block, index);
  const Field<2> high(block + 128, index);
  fill(run, half_at(block + 208) * static_cast<float>(static_cast<int8_t>(block[192 + index])), 0,
       [&](int i) { return (low(i) | high(i) << 4) - 32; });
}

}  // namespace unpacking

/// Writes the kPackedRun values of a row's `number`th run.
template <Packing kPacking>
WEFT_HOST_DEVICE void unpack_run(const uint8_t* row, int64_t number, float* run) {
  using namespace unpacking;
  constexpr BlockSize kBlock = block_size(kPacking);
  constexpr uint64_t kRuns = kBlock.values / kPackedRun;
  const Bytes block = row + number / kRuns * kBlock.bytes;
  [[maybe_unused]] const auto index = static_cast<int>(number % kRuns);
  if constexpr (kPacking == Packing::fp8_e4m3) {
    fill(run, 1, 0, [&](int i) { return small_float<4, 3, 0x7F>(block[i]); });
  } else if constexpr (kPacking == Packing::fp8_e5m2) {
    fill(run, 1, 0, [&](int i) { return small_float<5, 2, 0x7C>(block[i]); });
  } else if constexpr (kPacking == Packing::q8_0) {
    fill(run, half_at(block), 0,
         [&](int i) { return static_cast<int8_t>(block[2 + index * kPackedRun + i]); });
  } else if constexpr (kPacking == Packing::q2_k) {
    q2_k(block, index, run);
  } else if constexpr (kPacking == Packing::q3_k) {
    q3_k(block, index, run);
  } else if constexpr (kPacking == Packing::q4_k || kPacking == Packing::q5_k) {
    nibbles_k<kPacking == Packing::q5_k>(block, index, run);
  } else if constexpr (kPacking == Packing::q6_k) {
    q6_k(block, index, run);
  } else {
    nibbles<kPacking == Packing::q4_1 || kPacking == Packing::q5_1,
            kPacking == Packing::q5_0 || kPacking == Packing::q5_1>(block, index, run);
  }
}

/// Calls `body` with the packing as a std::integral_constant.
template <Packing kTried = Packing::q6_k, class Body>
void with_packing(Packing packing, const Body& body) {
  if constexpr (kTried == Packing::none) {
    throw std::logic_error("expected packed rows");
  } else if (packing == kTried) {
    body(std::integral_constant<Packing, kTried>());
  } else {
    with_packing<static_cast<Packing>(static_cast<int>(kTried) - 1)>(packing, body);
  }
}

}  // namespace weft
