#include "weft/layers/shuffles.h"

namespace weft {

std::vector<Tensor> channels_to_frames(const Tensor& picture, int64_t frames, bool is_first) {
  const Tensor parts = picture[0].unflatten(0, {-1, frames, 2, 2});
  std::vector<Tensor> results;
  for (int64_t frame = is_first ? frames - 1 : 0; frame < frames; ++frame) {
    const Tensor pixels = parts.select(1, frame).permute({3, 1, 4, 2, 0}).contiguous();
    results.push_back(
        pixels.view({1, 2 * picture.size(2), 2 * picture.size(3), -1}).permute({0, 3, 1, 2}));
  }
  return results;
}

Tensor channels_to_patches(const Tensor& picture, int64_t patch) {
  const Tensor pixels = picture[0].unflatten(0, {-1, patch, patch}).permute({3, 2, 4, 1, 0});
  return pixels.reshape({1, patch * picture.size(2), patch * picture.size(3), -1})
      .permute({0, 3, 1, 2});
}

}  // namespace weft
