#include "framework/media/alpha_mask.h"

#include <png.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "framework/media/picture_formats.h"
#include "weft/error.h"

namespace weft {

std::optional<std::string> mask_from_alpha(std::string_view file, int64_t most_pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, file.data(), file.size()) == 0 ||
      (image.format & PNG_FORMAT_FLAG_ALPHA) == 0) {
    return std::nullopt;
  }
  const int64_t pixels = int64_t{image.width} * image.height;
  if (pixels > most_pixels) {
    throw InputError("mask: expected at most ", most_pixels, " pixels, found ", image.width, "x",
                     image.height);
  }
  image.format = PNG_FORMAT_GA;
  std::vector<uint8_t> grey_and_alpha(2 * pixels);
  if (png_image_finish_read(&image, nullptr, grey_and_alpha.data(), 0, nullptr) == 0) {
    throw InputError("mask: not a valid PNG: ", image.message);
  }
  std::vector<uint8_t> rgb(3 * pixels);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    std::fill_n(&rgb[3 * pixel], 3, UINT8_MAX - grey_and_alpha[2 * pixel + 1]);
  }
  if (std::ranges::max(rgb) == 0) {
    return std::nullopt;
  }
  return encode_png({rgb.data(), static_cast<int>(image.width), static_cast<int>(image.height)},
                    "{}");
}

}  // namespace weft
