#include "framework/media/orientation.h"

#include <optional>

#include "framework/media/stored_picture.h"

namespace weft {
namespace {

/// EXIF is a TIFF structure, whose first directory has the orientation.
std::optional<size_t> code_in_exif(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kLongType = 4;
  constexpr size_t kEntrySize = 12;  // tag, type, count and value

  while (tiff.starts_with(kExifPrefix)) {
    tiff.remove_prefix(kExifPrefix.size());
  }
  const bool big_endian = tiff.starts_with("MM");
  const auto number = [&](size_t offset, size_t size) {  // 0 past the end
    size_t value = 0;
    for (size_t byte = 0; byte < size && offset + size <= tiff.size(); ++byte) {
      value =
          value << 8 | static_cast<uint8_t>(tiff[offset + (big_endian ? byte : size - 1 - byte)]);
    }
    return value;
  };

  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntrySize;
    if (number(entry, 2) == kOrientationTag) {
      return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    }
  }
  return std::nullopt;
}

std::optional<size_t> code_in_xmp(std::string_view xmp) {
  for (const std::string_view opening : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const size_t found = xmp.find(opening);
    if (found != std::string_view::npos && found + opening.size() < xmp.size()) {
      return xmp[found + opening.size()] - '0';
    }
  }
  return std::nullopt;
}

}  // namespace

Orientation orientation_of(std::string_view exif, std::string_view xmp) {
  const size_t code = code_in_exif(exif).value_or(code_in_xmp(xmp).value_or(1));
  return {.transpose = code >= 5 && code <= 8,
          .flip_top_bottom = code == 3 || code == 4 || code == 7 || code == 8,
          .flip_left_right = code == 2 || code == 3 || code == 6 || code == 7};
}

}  // namespace weft
