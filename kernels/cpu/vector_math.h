#pragma once

#include <cstdint>

#include "kernels/format.h"
#include "weft/activation.h"

// The vector loops of the CPU kernels. Each is written once, compiled for every instruction set,
// and chosen at run time. They compute in float32.
namespace weft::cpu {

/// A block of numbers whose rows are contiguous.
struct Rows {
  void* data = nullptr;
  Format format = Format::float32;
  int64_t count = 0;
  int64_t width = 0;
  int64_t stride = 0;

  Rows slice(int64_t first, int64_t length) const { return block(first, length, 0, width); }
  Rows block(int64_t row, int64_t rows, int64_t column, int64_t columns) const {
    return {static_cast<char*>(data) + (row * stride + column) * bytes_of(format), format, rows,
            columns, stride};
  }
};

/// Starts to bring rows into the level 2 cache. The processor does not foresee short, distant rows.
inline void prefetch(const Rows& rows) {
  constexpr int64_t kCacheLine = 64;
  for (int64_t row = 0; row < rows.count; ++row) {
    const auto* start = static_cast<const char*>(rows.slice(row, 1).data);
    for (int64_t byte = 0; byte < rows.width * bytes_of(rows.format); byte += kCacheLine) {
      __builtin_prefetch(start + byte, 0, 2);
    }
  }
}

/// out = [out +] gate * activation(in * scale + shift). The vectors are [width]; null is neutral.
struct ColumnMap {
  const float* scale = nullptr;
  const float* shift = nullptr;
  Activation activation = Activation::none;
  const float* gate = nullptr;
  bool accumulate = false;

  /// The map of the columns from `first` on.
  ColumnMap from(int64_t first) const {
    const auto skip = [&](const float* vector) {
      return vector != nullptr ? vector + first : nullptr;
    };
    return {skip(scale), skip(shift), activation, skip(gate), accumulate};
  }
};
/// The formats may differ only where one of them is float32.
void map_rows(const Rows& in, const ColumnMap& map, const Rows& out);

struct Norm {
  bool centered = true;  // layer norm, or else RMS norm
  float eps = 0;
  const float* gain = nullptr;
  const float* shift = nullptr;  // may be null
  Activation activation = Activation::none;
};
void normalize_rows(const Rows& in, const Norm& norm, const Rows& out);

/// RMS-normalises each head in place, and turns its pairs by a row of cosines and sines.
void normalize_and_rotate(const Rows& heads, const float* gain, float eps, const float* rotation);

/// Writes each row's sum of squares.
void sum_row_squares(const Rows& in, float* sums);
/// Multiplies in place by `factor` and by gains that are shaped like the rows, then turns each
/// row's pairs as above, unless `rotation` is null.
void scale_and_rotate_rows(const Rows& rows, float factor, const float* gains,
                           const float* rotation);

/// Writes each column's mean and variance.
void column_moments(const Rows& in, float* means, float* variances);

/// Where the online softmax of some queries stands.
struct SoftmaxState {
  float* peaks;  // the highest scaled score so far, in base 2
  float* sums;
  Rows outputs;  // float32; rescaled when a peak rises
};
/// Turns a tile of float32 scores, whose width is a multiple of 32, into unnormalised weights.
void softmax_tile(const Rows& scores, float scale, const SoftmaxState& state, const Rows& weights);

}  // namespace weft::cpu
