#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// 8-bit RGB, row after row.
struct RgbPicture {
  const uint8_t* pixels;
  int width;
  int height;
};

// Each returns the bytes of a file.
/// `settings` is UTF-8, and goes into a text chunk called "weft".
std::string encode_png(const RgbPicture& picture, const std::string& settings);
std::string encode_jpeg(const RgbPicture& picture);
std::string encode_webp(const RgbPicture& picture);

}  // namespace weft
