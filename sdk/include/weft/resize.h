#pragma once

#include <cstdint>

#include "weft/tensor.h"

namespace weft {

enum class Filter : std::uint8_t { lanczos, bicubic };

/// As Pillow resizes 8-bit pixels: uint8 [height, width, channels], on the host.
Tensor resize(const Tensor& pixels, int64_t height, int64_t width, Filter filter = Filter::lanczos);

}  // namespace weft
