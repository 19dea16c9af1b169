#pragma once

#include <filesystem>

#include "weft/picture.h"

namespace weft {

// Clips in any format that the ffmpeg program reads: upright, and each stored frame once. These
// throw an InputError that names the file.

/// Decodes up to `most_frames`, and so finds any damage in them. The width is as players show it.
Extent measure_clip(const std::filesystem::path& file, int64_t most_frames);

/// As Clip::bytes().
std::vector<Tensor> read_clip(const std::filesystem::path& file, const Extent& size);

}  // namespace weft
