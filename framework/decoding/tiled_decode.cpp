#include "framework/decoding/tiled_decode.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// Of the last two axes. It ends where the tensor does.
Tensor window(const Tensor& x, Sides start, Sides size) {
  return x.slice(-2, start[0], start[0] + size[0]).slice(-1, start[1], start[1] + size[1]);
}

/// One frame, put together from tiles of [3, height, width] that come row by row.
class Mosaic {
 public:
  Mosaic(const TileGrid& grid, Sides size, at::ScalarType dtype)
      : grid_(&grid), frame_(at::empty({3, size[0], size[1]}, dtype)) {}

  /// Changes `tile`. As in diffusers, its later neighbours blend with the blended values.
  void add(const Tensor& tile, Sides corner) {
    Tensor& above = above_[corner[1]];
    fade_in(tile, above, 0);
    fade_in(tile, left_, 1);
    above = overlap(tile, corner, 0);
    left_ = overlap(tile, corner, 1);
    window(frame_, corner, grid_->stride).copy_(window(tile, {0, 0}, grid_->stride));
  }

  Tensor take() { return std::move(frame_); }

 private:
  /// The end of a tile, if the next one along the side will need it.
  Tensor overlap(const Tensor& tile, Sides corner, int side) const {
    const int64_t length = grid_->size[side] - grid_->stride[side];
    const bool has_next = corner[side] + grid_->stride[side] < frame_.size(side + 1);
    return length > 0 && has_next ? tile.slice(side + 1, -length).clone() : Tensor();
  }

  void fade_in(const Tensor& tile, const Tensor& before, int side) const {
    if (!before.defined()) {
      return;
    }
    const int64_t axis = side + 1;
    const int64_t length = std::min(before.size(axis), tile.size(axis));
    const Tensor positions = at::arange(length, at::kFloat);
    Tensor weights = positions.sub(positions.remainder(grid_->blend_step)).div(length);
    if (side == 0) {
      weights = weights.unsqueeze(1);
    }
    const Tensor start = tile.slice(axis, 0, length);
    start.copy_(before.slice(axis, -length).to(at::kFloat).lerp(start.to(at::kFloat), weights));
  }

  const TileGrid* grid_;
  Tensor frame_;
  std::map<int64_t, Tensor> above_;  // by the tiles' left edge
  Tensor left_;
};

LatentClip cut(const LatentClip& clip, const TileGrid& grid, Sides corner) {
  const auto part = [&](const Tensor& x) {
    const int64_t unit = grid.latent;
    return window(x, {corner[0] / unit, corner[1] / unit},
                  {grid.size[0] / unit, grid.size[1] / unit})
        .contiguous();
  };
  LatentClip tile = clip;
  tile.latents = part(clip.latents);
  if (clip.noise.defined()) {
    tile.noise = part(clip.noise);
  }
  return tile;
}

}  // namespace

void decode_in_tiles(const TileGrid& grid, const ClipDecoder& decoder, const LatentClip& clip,
                     const FrameSink& sink, Observer& observer) {
  const Sides size = {clip.latents.size(-2) * grid.latent, clip.latents.size(-1) * grid.latent};
  if (!grid.cuts(size)) {
    decoder(clip, sink);
    return;
  }
  std::vector<Sides> corners;
  for (int64_t top = 0; top < size[0]; top += grid.stride[0]) {
    for (int64_t left = 0; left < size[1]; left += grid.stride[1]) {
      corners.push_back({top, left});
    }
  }

  std::vector<Mosaic> mosaics;  // by frame
  const int64_t tiles = std::ssize(corners);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    observer.decoded("tile", tile, tiles);
    size_t next = 0;
    decoder(cut(clip, grid, corners[tile]), [&](const Tensor& frames) {
      for (const Tensor& frame : frames.unbind()) {
        if (next == mosaics.size()) {
          mosaics.emplace_back(grid, size, frame.scalar_type());
        }
        Mosaic& mosaic = mosaics[next++];
        mosaic.add(frame.to(at::kCPU, frame.scalar_type(), false, /*copy=*/true), corners[tile]);
        if (tile + 1 < tiles) {
          observer.poll();
        } else {
          sink(mosaic.take().unsqueeze(0).to(frames.device()));
        }
      }
    });
  }
}

}  // namespace weft
