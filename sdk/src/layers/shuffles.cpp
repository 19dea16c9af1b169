#include "weft/layers/shuffles.h"

#include <ATen/ops/cat.h>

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

Tensor patches_to_channels(const Tensor& picture, int64_t patch) {
  const Tensor pixels = picture[0].unflatten(2, {-1, patch}).unflatten(1, {-1, patch});
  return pixels.permute({1, 3, 0, 4, 2}).flatten(2).unsqueeze(0).permute({0, 3, 1, 2});
}

Tensor frames_to_channels(const std::vector<Tensor>& frames, int64_t side, int64_t outputs) {
  const Tensor voxels = at::cat(frames).unflatten(3, {-1, side}).unflatten(2, {-1, side});
  const Tensor groups = voxels.permute({2, 4, 1, 0, 3, 5}).flatten(2).unflatten(2, {outputs, -1});
  return (groups.size(3) == 1 ? groups.squeeze(3) : groups.mean(3))
      .contiguous()
      .unsqueeze(0)
      .permute({0, 3, 1, 2});
}

}  // namespace weft
