#pragma once

#include "framework/decoding/tile_grid.h"
#include "framework/sampling/observer.h"

namespace weft {

using ClipDecoder = std::function<void(const LatentClip& clip, const FrameSink& sink)>;

/// Decodes all frames of one tile after another, row by row, and blends them as diffusers does.
/// Latents that fit one tile are decoded whole. Frames wait on the host, and each goes to `sink`
/// as soon as the last tile completes it.
void decode_in_tiles(const TileGrid& grid, const ClipDecoder& decoder, const LatentClip& clip,
                     const FrameSink& sink, Observer& observer);

}  // namespace weft
