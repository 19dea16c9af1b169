#include <charconv>
#include <span>

#include "framework/media/png_reader.h"
#include "framework/media/stored_picture.h"

namespace weft {
namespace {

/// ImageMagick keeps EXIF as text: three lines of heading, then lines of hexadecimal.
std::string bytes_of_raw_profile(const std::string& text) {
  std::istringstream lines(text);
  std::string bytes;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    for (size_t digit = 0; number > 3 && digit + 2 <= line.size(); digit += 2) {
      uint8_t byte = 0;
      std::from_chars(&line[digit], &line[digit + 2], byte, 16);
      bytes += static_cast<char>(byte);
    }
  }
  return bytes;
}

void copy_metadata(const PngReader& reader, StoredPicture& picture) {
  png_textp texts = nullptr;
  const int count = png_get_text(reader.png(), reader.info(), &texts, nullptr);
  for (const png_text& text : std::span(texts, count)) {
    const std::string_view key = text.key;
    if (key == "XML:com.adobe.xmp") {
      picture.xmp = text.text;
    } else if (key == "Raw profile type exif") {
      picture.exif = bytes_of_raw_profile(text.text);
    }
  }
  png_bytep exif = nullptr;
  png_uint_32 size = 0;
  if (png_get_eXIf_1(reader.png(), reader.info(), &size, &exif) != 0) {
    picture.exif.assign(exif, exif + size);
  }
}

}  // namespace

int64_t pixels_in_png(std::string_view file) {
  const PngReader reader(file);
  return reader.height() * reader.width();
}

StoredPicture decode_png(std::string_view file) {
  const PngReader reader(file);
  StoredPicture picture(reader.height(), reader.width());
  if (reader.has_alpha()) {
    std::vector<uint8_t> rgba(4 * picture.height * picture.width);
    reader.read(rgba.data());
    picture.take_rgba(rgba.data());
  } else {
    reader.read(picture.rgb.data());
  }
  png_read_end(reader.png(), reader.info());  // metadata may follow the pixels
  copy_metadata(reader, picture);
  return picture;
}

}  // namespace weft
