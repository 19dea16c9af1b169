#include "framework/media/picture_formats.h"

#include <png.h>
#include <turbojpeg.h>
#include <webp/encode.h>

#include <memory>
#include <stdexcept>

namespace weft {
namespace {

constexpr int kQuality = 95;

class PngWriter {
 public:
  PngWriter() = default;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, nullptr);
  png_infop info = png_create_info_struct(png);

 private:
  static void fail(png_structp /*png*/, png_const_charp message) {
    throw std::runtime_error(std::string("cannot encode a PNG: ") + message);
  }
};

}  // namespace

std::string encode_png(const RgbPicture& picture, const std::string& settings) {
  std::string bytes;
  const PngWriter writer;
  const auto append = [](png_structp png, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(data), size);
  };
  png_set_write_fn(writer.png, &bytes, append, [](png_structp /*png*/) {});
  png_set_IHDR(writer.png, writer.info, picture.width, picture.height, 8, PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // To try each filter, at a higher level, takes three times as long for 4% of a photo's size.
  png_set_filter(writer.png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_UP);
  png_set_compression_level(writer.png, 1);

  png_text text{};
  text.compression = PNG_ITXT_COMPRESSION_NONE;
  text.key = const_cast<char*>("weft");
  text.text = const_cast<char*>(settings.c_str());
  png_set_text(writer.png, writer.info, &text, 1);

  png_write_info(writer.png, writer.info);
  for (ptrdiff_t row = 0; row < picture.height; ++row) {
    png_write_row(writer.png, picture.pixels + row * picture.width * 3);
  }
  png_write_end(writer.png, nullptr);
  return bytes;
}

std::string encode_jpeg(const RgbPicture& picture) {
  const std::unique_ptr<void, decltype(&tjDestroy)> encoder(tjInitCompress(), tjDestroy);
  auto size = tjBufSize(picture.width, picture.height, TJSAMP_444);
  std::string bytes(size, '\0');
  auto* buffer = reinterpret_cast<unsigned char*>(bytes.data());
  if (tjCompress2(encoder.get(), picture.pixels, picture.width, 0, picture.height, TJPF_RGB,
                  &buffer, &size, TJSAMP_444, kQuality, TJFLAG_NOREALLOC) != 0) {
    throw std::runtime_error(std::string("cannot encode a JPEG: ") + tjGetErrorStr2(encoder.get()));
  }
  bytes.resize(size);
  return bytes;
}

std::string encode_webp(const RgbPicture& picture) {
  uint8_t* buffer = nullptr;
  const size_t size = WebPEncodeRGB(picture.pixels, picture.width, picture.height,
                                    picture.width * 3, kQuality, &buffer);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> owner(buffer, WebPFree);
  if (size == 0) {
    throw std::runtime_error("cannot encode a WebP picture of this size");
  }
  return {reinterpret_cast<char*>(buffer), size};
}

}  // namespace weft
