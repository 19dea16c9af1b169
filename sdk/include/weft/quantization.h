#pragma once

#include <cstdint>

// Products in 8 bits. Tokens and weights are quantised alike, a row at a time, into a uint8 tensor:
// a row has a byte for each channel, zeros up to its depth, and a tail that begins with its float32
// scale. So such rows can be sliced, joined and sent like any others.
//
// int8 has no range to spare for outlier channels. Its rows are first rotated, in blocks, by a
// Hadamard matrix, which spreads an outlier over its block and leaves products as they are.
namespace weft {

enum class Quantization : std::uint8_t { none, int8, fp8 };

constexpr int64_t kRowTail = 128;  // keeps rows on a GPU's cache lines
constexpr float kLargestInt8 = 127;
constexpr float kLargestFp8 = 448;
constexpr float kSmallestPeak = 1e-30F;  // stands in for that of a row of zeros

constexpr int64_t kSmallestRotation = 64;
constexpr int64_t kLargestRotation = 256;
/// The channels, of every 64, that change sign before the rotation. It is a bent function, so a
/// row's mean is spread too, rather than piled into one channel.
constexpr uint64_t kRotationSigns = 0x8777788878887888;

constexpr int64_t quantized_depth(int64_t width) {
  return (width + kSmallestRotation - 1) / kSmallestRotation * kSmallestRotation;
}

/// The largest power of two, up to `most`, that divides a depth.
constexpr int64_t rotation_size(int64_t depth, int64_t most = kLargestRotation) {
  return depth % most == 0 ? most : rotation_size(depth, most / 2);
}

}  // namespace weft
