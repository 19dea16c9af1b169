#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/error.h"

namespace weft {

/// A picture as its file holds it, which may be on its side.
struct StoredPicture {
  static constexpr int64_t kMostPixels = 100'000'000;

  /// Makes room for the pixels, or refuses them as too many.
  StoredPicture(int64_t height, int64_t width) : height(height), width(width) {
    if (height * width > kMostPixels) {
      throw InputError("expected a picture of at most ", kMostPixels, " pixels, found ", width, "x",
                       height);
    }
    rgb.resize(height * width * 3);
  }

  int64_t height;
  int64_t width;
  std::vector<uint8_t> rgb;  // row after row
  std::string exif;
  std::string xmp;
};

/// What may come before the TIFF structure of EXIF data.
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// Each takes the bytes of a file, drops alpha, and applies no gamma or colour profile. Its
// InputError gives only the cause.
StoredPicture decode_png(std::string_view file);
StoredPicture decode_jpeg(std::string_view file);
StoredPicture decode_webp(std::string_view file);

}  // namespace weft
