#include <webp/demux.h>

#include <memory>

#include "framework/media/stored_picture.h"

namespace weft {
namespace {

void require_sound(bool sound) {
  if (!sound) {
    throw InputError("cannot decode the WebP: the file is truncated or corrupt");
  }
}

WebPData data_of(std::string_view file) {
  return {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
}

std::pair<int, int> sides_of(const WebPData& data) {
  int width = 0;
  int height = 0;
  require_sound(WebPGetInfo(data.bytes, data.size, &width, &height) != 0);
  return {height, width};
}

/// Empty if the file has no such chunk.
std::string chunk_of(const WebPAnimDecoder* decoder, const char* name) {
  WebPChunkIterator found{};
  WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder), name, 1, &found);
  std::string bytes(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

}  // namespace

int64_t pixels_in_webp(std::string_view file) {
  const auto [height, width] = sides_of(data_of(file));
  return int64_t{height} * width;
}

StoredPicture decode_webp(std::string_view file) {
  const WebPData data = data_of(file);
  const auto [height, width] = sides_of(data);
  StoredPicture picture(height, width);

  // To this decoder, a still picture is an animation of one frame.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t* rgba = nullptr;
  int timestamp = 0;
  require_sound(decoder && WebPAnimDecoderGetNext(decoder.get(), &rgba, &timestamp) != 0);
  picture.take_rgba(rgba);
  picture.exif = chunk_of(decoder.get(), "EXIF");
  picture.xmp = chunk_of(decoder.get(), "XMP ");
  return picture;
}

}  // namespace weft
