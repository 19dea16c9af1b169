#pragma once

#include <optional>
#include <string>

namespace weft {

/// From a PNG with transparent pixels, a PNG that is light where that is transparent. Nothing for
/// any other file.
std::optional<std::string> mask_from_alpha(std::string_view file, int64_t most_pixels);

}  // namespace weft
