#pragma once

#include <string_view>

namespace weft {

/// The steps that turn a stored picture upright, in their order.
struct Orientation {
  bool transpose = false;
  bool flip_top_bottom = false;
  bool flip_left_right = false;
};

/// From the EXIF tag, or else from its copy in XMP. Damaged metadata asks for no steps.
Orientation orientation_of(std::string_view exif, std::string_view xmp);

}  // namespace weft
