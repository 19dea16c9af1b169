#pragma once

#include <cstdint>

namespace weft {

/// The number formats that kernels read and write, for code that is compiled without ATen.
enum class Format : std::uint8_t { float32, bfloat16, float16, int8 };

constexpr int64_t bytes_of(Format format) {
  if (format == Format::int8) {
    return 1;
  }
  return format == Format::float32 ? 4 : 2;
}

}  // namespace weft
