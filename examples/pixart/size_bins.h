#pragma once

#include <weft/picture.h>

// The model draws best at the sizes that it was trained on, so it draws the nearest and resizes it.
namespace pixart {

/// `side` is that of the model's square pictures. Throws if no sizes are known for it.
weft::Extent nearest_bin(const weft::Extent& asked, int64_t side);

/// Scales [1, 3, height, width] to cover the size, and keeps the middle.
weft::Tensor cover(const weft::Tensor& picture, const weft::Extent& size);

}  // namespace pixart
