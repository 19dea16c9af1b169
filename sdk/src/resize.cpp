#include "weft/resize.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <vector>

#ifdef __x86_64__  // before AVX2, it has no quick product of 32-bit integers
#define WEFT_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define WEFT_ALSO_FOR_AVX2
#endif

namespace weft {
namespace {

constexpr int kFractionBits = 22;

double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

double reach_of(Filter filter) { return filter == Filter::lanczos ? 3 : 2; }

double weight_at(double distance, Filter filter) {
  if (distance >= reach_of(filter)) {
    return 0;
  }
  if (filter == Filter::lanczos) {
    return sinc(distance) * sinc(distance / reach_of(filter));
  }
  const double square = distance * distance;  // Catmull and Rom's cubic
  return distance < 1 ? (1.5 * distance - 2.5) * square + 1
                      : (2.5 - 0.5 * distance) * square - 4 * distance + 2;
}

/// The neighbouring lines that make one line of the result.
struct Window {
  int64_t first;
  std::vector<int32_t> weights;  // in fixed point
};

std::vector<Window> windows_of(Filter filter, int64_t old_size, int64_t new_size) {
  const double step = static_cast<double>(old_size) / static_cast<double>(new_size);
  const double stretch = std::max(step, 1.0);  // shrinking widens the filter, against aliasing
  std::vector<Window> windows;
  for (int64_t line = 0; line < new_size; ++line) {
    const double centre = (static_cast<double>(line) + 0.5) * step;
    const int64_t first = std::max<int64_t>(std::lround(centre - reach_of(filter) * stretch), 0);
    const int64_t end =
        std::min<int64_t>(std::lround(centre + reach_of(filter) * stretch), old_size);
    std::vector<double> weights;
    for (int64_t source = first; source < end; ++source) {
      weights.push_back(
          weight_at(std::abs(static_cast<double>(source) - centre + 0.5) / stretch, filter));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    Window& window = windows.emplace_back(Window{first, {}});
    for (const double weight : weights) {
      window.weights.push_back(
          static_cast<int32_t>(std::lround(weight / total * (1 << kFractionBits))));
    }
  }
  return windows;
}

/// `lines` holds lines of `length` bytes. Writes the window's weighted sum of them to `result`.
WEFT_ALSO_FOR_AVX2 void blend(const uint8_t* lines, int64_t length, const Window& window,
                              uint8_t* result) {
  constexpr int64_t kBlock = 256;
  for (int64_t start = 0; start < length; start += kBlock) {
    const int64_t count = std::min(kBlock, length - start);
    std::array<int32_t, kBlock> sums;
    std::fill_n(sums.begin(), count, 1 << (kFractionBits - 1));  // so that the shift rounds
    const uint8_t* line = lines + window.first * length;
    for (const int32_t weight : window.weights) {
      for (int64_t index = 0; index < count; ++index) {
        sums[index] += weight * line[start + index];
      }
      line += length;
    }
    for (int64_t index = 0; index < count; ++index) {
      result[start + index] = std::clamp(sums[index] >> kFractionBits, 0, 255);
    }
  }
}

template <int64_t kMost>
void copy_up_to(const uint8_t* source, int64_t count, uint8_t* result) {
  if (count == kMost) {
    std::memcpy(result, source, kMost);  // one move
  } else {
    std::memcpy(result, source, count);
  }
}

/// Its two halves, in turns. That rotates the bits of each index by one.
template <size_t kSize>
std::array<uint8_t, kSize> interleaved(const std::array<uint8_t, kSize>& bytes) {
  std::array<uint8_t, kSize> result;
  for (size_t i = 0; i < kSize / 2; ++i) {
    result[2 * i] = bytes[i];
    result[2 * i + 1] = bytes[kSize / 2 + i];
  }
  return result;
}

/// [rows, columns] to [columns, rows].
void transpose(const uint8_t* source, int64_t rows, int64_t columns, uint8_t* result) {
  constexpr int64_t kSide = 16;  // a square of a fixed size is turned in vectors
  for (int64_t top = 0; top < rows; top += kSide) {
    for (int64_t left = 0; left < columns; left += kSide) {
      const int64_t height = std::min(kSide, rows - top);
      const int64_t width = std::min(kSide, columns - left);
      std::array<uint8_t, kSide * kSide> square{};
      for (int64_t row = 0; row < height; ++row) {
        copy_up_to<kSide>(source + (top + row) * columns + left, width, &square[row * kSide]);
      }
      for (int64_t bit = 1; bit < kSide; bit *= 2) {
        square = interleaved(square);
      }
      for (int64_t column = 0; column < width; ++column) {
        copy_up_to<kSide>(&square[column * kSide], height, result + (left + column) * rows + top);
      }
    }
  }
}

Tensor resize_height(const Tensor& pixels, int64_t height, Filter filter) {
  if (height == pixels.size(0)) {
    return pixels;
  }
  const std::vector<Window> windows = windows_of(filter, pixels.size(0), height);
  const int64_t row_size = pixels.size(1) * pixels.size(2);
  Tensor result = pixels.new_empty({height, pixels.size(1), pixels.size(2)});
  at::parallel_for(0, height, 1, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      blend(pixels.data_ptr<uint8_t>(), row_size, windows[row],
            result.data_ptr<uint8_t>() + row * row_size);
    }
  });
  return result;
}

/// Transposes a band of rows at a time, so that its columns are lines that blend in vectors.
Tensor resize_width(const Tensor& pixels, int64_t width, Filter filter) {
  if (width == pixels.size(1)) {
    return pixels;
  }
  constexpr int64_t kBandRows = 32;
  const std::vector<Window> windows = windows_of(filter, pixels.size(1), width);
  const int64_t channels = pixels.size(2);
  const int64_t old_row_size = pixels.size(1) * channels;
  const int64_t new_row_size = width * channels;
  Tensor result = pixels.new_empty({pixels.size(0), width, channels});
  at::parallel_for(0, pixels.size(0), kBandRows, [&](int64_t first, int64_t last) {
    std::vector<uint8_t> old_band(std::min(kBandRows, last - first) * old_row_size);
    std::vector<uint8_t> new_band(std::min(kBandRows, last - first) * new_row_size);
    for (int64_t top = first; top < last; top += kBandRows) {
      const int64_t rows = std::min(kBandRows, last - top);
      transpose(pixels.data_ptr<uint8_t>() + top * old_row_size, rows, old_row_size,
                old_band.data());
      for (int64_t column = 0; column < width; ++column) {
        blend(old_band.data(), channels * rows, windows[column],
              &new_band[column * channels * rows]);
      }
      transpose(new_band.data(), new_row_size, rows,
                result.data_ptr<uint8_t>() + top * new_row_size);
    }
  });
  return result;
}

}  // namespace

Tensor resize(const Tensor& pixels, int64_t height, int64_t width, Filter filter) {
  TORCH_CHECK(pixels.is_cpu() && pixels.scalar_type() == at::kByte && pixels.dim() == 3,
              "expected uint8 [height, width, channels] on the host, found ", pixels.toString(),
              " ", pixels.sizes());
  TORCH_CHECK(pixels.numel() > 0 && height > 0 && width > 0, "cannot resize ", pixels.sizes(),
              " to ", width, "x", height);
  // Each pass rounds and clamps, so their order shows in the result. This is Pillow 13's choice.
  const int64_t rows_lost = pixels.size(0) - height;
  const int64_t columns_lost = pixels.size(1) - width;
  if (rows_lost > 0 && rows_lost > 2 * columns_lost) {
    return resize_width(resize_height(pixels.contiguous(), height, filter), width, filter);
  }
  return resize_height(resize_width(pixels.contiguous(), width, filter), height, filter);
}

}  // namespace weft
