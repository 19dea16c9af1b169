#pragma once

#include "framework/decoding/clip_decoder.h"
#include "framework/decoding/tile_grid.h"
#include "framework/parallel/group.h"
#include "framework/sampling/observer.h"

namespace weft {

/// Decodes all frames of one tile after another, row by row, and blends them as diffusers does.
/// The ranks of the group take tiles in turn, and its first blends them. Frames wait on the host,
/// and each goes to `sink` as soon as the last tile completes it.
void decode_in_tiles(const TileGrid& grid, const Group& group, const ClipDecoder& decoder,
                     const LatentClip& clip, Noise& noise, const FrameSink& sink,
                     Observer& observer);

/// The same for encoding. Only the group's first rank gets the result.
Tensor encode_in_tiles(const TileGrid& grid, const Group& group, const FrameEncoder& encoder,
                       const FrameSource& frames, at::Device device, Observer& observer);

}  // namespace weft
