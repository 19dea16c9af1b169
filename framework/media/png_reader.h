#pragma once

#include <png.h>

#include <cstdint>
#include <memory>
#include <string_view>

namespace weft {

/// A PNG whose header has been read. What is wrong with it is an InputError that gives the cause.
class PngReader {
 public:
  explicit PngReader(std::string_view file);
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() = default;

  png_structp png() const { return handles_.png; }
  png_infop info() const { return handles_.info; }
  int64_t height() const { return png_get_image_height(png(), info()); }
  int64_t width() const { return png_get_image_width(png(), info()); }
  bool has_alpha() const {
    return (png_get_color_type(png(), info()) & PNG_COLOR_MASK_ALPHA) != 0 ||
           png_get_valid(png(), info(), PNG_INFO_tRNS) != 0;
  }

  /// Row after row, as bytes of red, green, blue and any alpha.
  void read(uint8_t* pixels) const;

 private:
  struct Handles {
    ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }

    png_structp png = nullptr;
    png_infop info = nullptr;
  };

  std::string_view unread_;
  size_t allocated_ = 0;
  Handles handles_;
};

}  // namespace weft
