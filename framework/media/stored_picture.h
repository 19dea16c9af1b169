#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/error.h"

namespace weft {

/// A picture as its file holds it, which may be on its side.
struct StoredPicture {
  static constexpr int64_t kMostPixels = 100'000'000;
  static constexpr int64_t kLongestSide = 65'535;

  /// Makes room for the pixels, or refuses them as too many.
  StoredPicture(int64_t height, int64_t width) : height(height), width(width) {
    if (height * width > kMostPixels) {
      throw InputError("expected a picture of at most ", kMostPixels, " pixels, found ", width, "x",
                       height);
    }
    if (std::max(height, width) > kLongestSide) {
      throw InputError("expected sides of at most ", kLongestSide, " pixels, found ", width, "x",
                       height);
    }
    rgb.resize(height * width * 3);
  }

  /// Fills `rgb` and `alpha` from four bytes for each pixel.
  void take_rgba(const uint8_t* rgba) {
    alpha.resize(height * width);
    for (size_t pixel = 0; pixel < alpha.size(); ++pixel) {
      std::copy_n(&rgba[4 * pixel], 3, &rgb[3 * pixel]);
      alpha[pixel] = rgba[4 * pixel + 3];
    }
  }

  int64_t height;
  int64_t width;
  std::vector<uint8_t> rgb;    // row after row
  std::vector<uint8_t> alpha;  // may be empty
  std::string exif;
  std::string xmp;
};

/// What may come before the TIFF structure of EXIF data.
constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// Each takes the bytes of a file, and applies no gamma or colour profile. Its
// InputError gives only the cause.
StoredPicture decode_png(std::string_view file);
StoredPicture decode_jpeg(std::string_view file);
StoredPicture decode_webp(std::string_view file);

// These read only a header.
int64_t pixels_in_png(std::string_view file);
int64_t pixels_in_jpeg(std::string_view file);
int64_t pixels_in_webp(std::string_view file);

}  // namespace weft
