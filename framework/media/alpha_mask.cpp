#include "framework/media/alpha_mask.h"

#include <algorithm>

#include "framework/media/picture_formats.h"
#include "framework/media/png_reader.h"
#include "framework/media/stored_picture.h"
#include "weft/error.h"

namespace weft {

std::optional<std::string> mask_from_alpha(std::string_view file, int64_t most_pixels) try {
  if (!file.starts_with("\x89PNG")) {
    return std::nullopt;
  }
  const PngReader reader(file);
  if (!reader.has_alpha()) {
    return std::nullopt;
  }
  const int64_t pixels = reader.width() * reader.height();
  if (pixels > most_pixels) {
    throw InputError("expected at most ", most_pixels, " pixels, found ", reader.width(), "x",
                     reader.height());
  }
  StoredPicture mask = decode_png(file);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    std::fill_n(&mask.rgb[3 * pixel], 3, UINT8_MAX - mask.alpha[pixel]);
  }
  if (std::ranges::max(mask.rgb) == 0) {
    return std::nullopt;
  }
  return encode_png({mask.rgb.data(), static_cast<int>(mask.width), static_cast<int>(mask.height)},
                    "{}");
} catch (const InputError& cause) {
  throw InputError("mask: ", cause.what());
}

}  // namespace weft
