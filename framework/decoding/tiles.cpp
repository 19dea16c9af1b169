#include "framework/decoding/tiles.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

Sides times(Sides sides, int64_t factor) { return {sides[0] * factor, sides[1] * factor}; }
Sides divided(Sides sides, int64_t unit) { return {sides[0] / unit, sides[1] / unit}; }

/// Of the last two axes. It ends where the tensor does.
Tensor window(const Tensor& x, Sides start, Sides size) {
  return x.slice(-2, start[0], start[0] + size[0]).slice(-1, start[1], start[1] + size[1]);
}

/// One frame, put together from tiles of [channels, height, width] that come row by row.
class Mosaic {
 public:
  Mosaic(const TileGrid& grid, int64_t channels, Sides size, at::TensorOptions options)
      : grid_(&grid), frame_(at::empty({channels, size[0], size[1]}, options)) {}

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
    const Tensor positions = at::arange(length, tile.options().dtype(at::kFloat));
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

/// A clip's frames, as its tiles come in order.
class Mosaics {
 public:
  Mosaics(const TileGrid& grid, Sides size, const FrameSink& sink, Observer& observer)
      : grid_(&grid), size_(size), sink_(&sink), observer_(&observer) {
    for (int64_t top = 0; top < size[0]; top += grid.stride[0]) {
      for (int64_t left = 0; left < size[1]; left += grid.stride[1]) {
        corners_.push_back({top, left});
      }
    }
  }

  int64_t tiles() const { return std::ssize(corners_); }
  int64_t frames() const { return std::ssize(mosaics_); }
  Sides corner(int64_t tile) const { return corners_[tile]; }
  int64_t side(int64_t tile, int axis) const {
    return std::min(grid_->size[axis], size_[axis] - corners_[tile][axis]);
  }

  /// Takes a tile's next frames.
  void add(int64_t tile, const Tensor& frames) {
    if (std::exchange(tile_, tile) != tile) {
      next_ = 0;
    }
    const auto on_host = frames.options().device(frames.is_meta() ? at::kMeta : at::kCPU);
    for (const Tensor& frame : frames.unbind()) {
      if (next_ == mosaics_.size()) {
        mosaics_.emplace_back(*grid_, frame.size(0), size_, on_host);
      }
      Mosaic& mosaic = mosaics_[next_++];
      mosaic.add(frame.to(on_host, false, /*copy=*/true), corners_[tile]);
      if (tile + 1 < tiles()) {
        observer_->poll();
      } else {
        (*sink_)(mosaic.take().unsqueeze(0).to(frames.device()));
      }
    }
  }

 private:
  const TileGrid* grid_;
  Sides size_;
  const FrameSink* sink_;
  Observer* observer_;
  std::vector<Sides> corners_;
  std::vector<Mosaic> mosaics_;  // by frame
  int64_t tile_ = 0;
  size_t next_ = 0;  // that tile's next frame
};

/// Makes the frames of the tile with this number and this corner.
using TileMaker = std::function<void(int64_t tile, Sides corner, const FrameSink& sink)>;

/// `like` has the frames' device, for a rank that has no tile to make.
void blend_tiles(Mosaics& mosaics, const Group& group, const TileMaker& make, Tensor like,
                 Observer& observer) {
  const bool blends = group.rank() == 0;
  for (int64_t round = 0; round < mosaics.tiles(); round += group.size()) {
    std::vector<Tensor> for_the_first;
    if (const int64_t tile = round + group.rank(); tile < mosaics.tiles()) {
      make(tile, mosaics.corner(tile), [&](const Tensor& frames) {
        like = frames;
        if (blends) {
          mosaics.add(tile, frames);
        } else {
          for_the_first.push_back(frames);
          observer.poll();
        }
      });
    }
    if (group.size() == 1) {
      continue;
    }
    std::vector<Tensor> outgoing(group.size());
    if (!for_the_first.empty()) {
      outgoing.front() = at::cat(std::exchange(for_the_first, {}));
    }
    const int64_t senders = blends ? std::min(group.size(), mosaics.tiles() - round) : 0;
    std::vector<Shape> incoming(group.size(), Shape{0});
    for (int64_t peer = 1; peer < senders; ++peer) {
      incoming[peer] = {mosaics.frames(), like.size(1), mosaics.side(round + peer, 0),
                        mosaics.side(round + peer, 1)};
    }
    const std::vector<Tensor> tiles = group.send(outgoing, std::move(incoming), like).pieces();
    for (int64_t peer = 1; peer < senders; ++peer) {
      mosaics.add(round + peer, tiles[peer]);
    }
  }
}

}  // namespace

void decode_in_tiles(const TileGrid& grid, const Group& group, const ClipDecoder& decoder,
                     const LatentClip& clip, Noise& noise, const FrameSink& sink,
                     Observer& observer) {
  Mosaics mosaics(grid, grid.pixels_of(clip.latents), sink, observer);
  const auto make = [&](int64_t tile, Sides corner, const FrameSink& take) {
    observer.decoded("tile", tile, mosaics.tiles());
    const auto cut = [&](const Tensor& x) {
      return window(x, divided(corner, grid.latent), divided(grid.size, grid.latent));
    };
    decoder(cut_clip(clip, cut), noise, take);
  };
  blend_tiles(mosaics, group, make, clip.latents, observer);
}

Tensor encode_in_tiles(const TileGrid& grid, const Group& group, const FrameEncoder& encoder,
                       const FrameSource& frames, at::Device device, Observer& observer) {
  const int64_t unit = grid.latent;
  const TileGrid of_latents{divided(times(grid.size, grid.encoding_scale), unit),
                            divided(times(grid.stride, grid.encoding_scale), unit),
                            1,
                            1,
                            false,
                            1};
  const Tensor first = frames.frame(0);
  std::vector<Tensor> results;
  const FrameSink keep = [&](const Tensor& frame) { results.push_back(frame); };
  Mosaics mosaics(of_latents, divided({first.size(2), first.size(3)}, unit), keep, observer);
  const auto make = [&](int64_t /*tile*/, Sides corner, const FrameSink& take) {
    take(encoder(frames.then([&](const Tensor& frame) {
      return window(frame, times(corner, unit), times(of_latents.size, unit));
    })));
  };
  blend_tiles(mosaics, group, make, at::empty({0}, device), observer);
  return results.empty() ? Tensor() : at::cat(results);
}

}  // namespace weft
