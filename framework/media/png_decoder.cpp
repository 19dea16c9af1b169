#include <png.h>

#include <charconv>
#include <span>

#include "framework/media/stored_picture.h"

namespace weft {
namespace {

class PngReader {
 public:
  PngReader() = default;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore);
  png_infop info = png_create_info_struct(png);

 private:
  static void fail(png_structp /*png*/, png_const_charp message) {
    throw InputError("cannot decode the PNG: ", message);
  }
  static void ignore(png_structp /*png*/, png_const_charp /*warning*/) {}
};

void take_bytes(png_structp png, png_bytep destination, size_t size) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (size > unread.size()) {
    png_error(png, "the file is truncated");
  }
  unread.remove_prefix(unread.copy(reinterpret_cast<char*>(destination), size));
}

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
  const int count = png_get_text(reader.png, reader.info, &texts, nullptr);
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
  if (png_get_eXIf_1(reader.png, reader.info, &size, &exif) != 0) {
    picture.exif.assign(exif, exif + size);
  }
}

}  // namespace

StoredPicture decode_png(std::string_view file) {
  const PngReader reader;
  png_set_read_fn(reader.png, &file, take_bytes);
  png_set_user_limits(reader.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // ours is on the area
  png_read_info(reader.png, reader.info);
  StoredPicture picture(png_get_image_height(reader.png, reader.info),
                        png_get_image_width(reader.png, reader.info));

  png_set_expand(reader.png);
  png_set_strip_16(reader.png);
  png_set_strip_alpha(reader.png);
  png_set_gray_to_rgb(reader.png);
  const int passes = png_set_interlace_handling(reader.png);
  png_read_update_info(reader.png, reader.info);
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t row = 0; row < picture.height; ++row) {
      png_read_row(reader.png, &picture.rgb[row * picture.width * 3], nullptr);
    }
  }

  png_read_end(reader.png, reader.info);  // metadata may follow the pixels
  copy_metadata(reader, picture);
  return picture;
}

}  // namespace weft
