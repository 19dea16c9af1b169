#pragma once

#include "weft/tensor.h"

namespace weft {

/// As Pillow's Lanczos filter resizes 8-bit pixels. pixels: uint8 [height, width, channels].
Tensor resize_lanczos(const Tensor& pixels, int64_t height, int64_t width);

}  // namespace weft
