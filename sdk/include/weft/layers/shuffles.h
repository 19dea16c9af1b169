#pragma once

#include <vector>

#include "weft/tensor.h"

// Ways in which video autoencoders trade channels for pixels and frames.
namespace weft {

/// Reads the channels as [channels, frames, 2, 2], and returns those frames at twice the size. The
/// first frame of a clip stays one frame, the last of them.
std::vector<Tensor> channels_to_frames(const Tensor& picture, int64_t frames, bool is_first);

/// Reads the channels as [channels, columns, rows] of a square patch.
Tensor channels_to_patches(const Tensor& picture, int64_t patch);

/// The reverse.
Tensor patches_to_channels(const Tensor& picture, int64_t patch);

/// Makes one frame of several, `side` times smaller, with channels that read as [channels, frames,
/// side, side]. Neighbouring ones are then averaged down to `outputs`.
Tensor frames_to_channels(const std::vector<Tensor>& frames, int64_t side, int64_t outputs);

}  // namespace weft
