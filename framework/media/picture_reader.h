#pragma once

#include <filesystem>

#include "weft/tensor.h"

namespace weft {

/// Upright RGB: uint8 [height, width, 3]. Throws an InputError that names the file.
Tensor read_picture(const std::filesystem::path& file);

/// By the header in the bytes of a file. Zero if it is no picture.
int64_t pixels_in(std::string_view file);

/// Whether the file is a PNG, JPEG or WebP picture that does not move.
bool is_picture(const std::filesystem::path& file);

}  // namespace weft
