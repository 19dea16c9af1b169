#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "framework/media/stored_picture.h"

namespace weft {
namespace {

void require_sound(bool sound) {
  if (!sound) {
    throw InputError("cannot decode the WebP: the file is truncated or corrupt");
  }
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

StoredPicture decode_webp(std::string_view file) {
  const WebPData data{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  int width = 0;
  int height = 0;
  require_sound(WebPGetInfo(data.bytes, data.size, &width, &height) != 0);
  StoredPicture picture(height, width);

  // To this decoder, a still picture is an animation of one frame.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t* rgba = nullptr;
  int timestamp = 0;
  require_sound(decoder && WebPAnimDecoderGetNext(decoder.get(), &rgba, &timestamp) != 0);
  for (int64_t pixel = 0; pixel < picture.height * picture.width; ++pixel) {
    std::copy_n(&rgba[pixel * 4], 3, &picture.rgb[pixel * 3]);
  }
  picture.exif = chunk_of(decoder.get(), "EXIF");
  picture.xmp = chunk_of(decoder.get(), "XMP ");
  return picture;
}

}  // namespace weft
