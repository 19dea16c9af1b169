#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <memory>

#include "framework/media/stored_picture.h"

namespace weft {
namespace {

constexpr uint8_t kStartOfScan = 0xda;
constexpr uint8_t kMetadata = 0xe1;
constexpr std::string_view kEndOfImage = "\xff\xd9";
constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/";
constexpr const char* kTruncated = "the file is truncated";

InputError failure(std::string_view cause) { return InputError("cannot decode the JPEG: ", cause); }

uint8_t byte_at(std::string_view bytes, size_t offset) {
  if (offset >= bytes.size()) {
    throw failure(kTruncated);
  }
  return bytes[offset];
}

int word_at(std::string_view bytes, size_t offset) {
  return byte_at(bytes, offset) << 8 | byte_at(bytes, offset + 1);
}

bool starts_segment(uint8_t marker) {
  return marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > 0xd9);
}

bool starts_frame(uint8_t marker) {
  return marker >= 0xc0 && marker <= 0xcf && marker != 0xc4 && marker != 0xc8 && marker != 0xcc;
}

struct Header {
  int height = 0;
  int width = 0;
  int components = 0;
  std::string_view exif;
  std::string_view xmp;
  std::string_view scans;  // the rest of the file
};

/// TurboJPEG's own header reader gives no metadata, and refuses rare subsamplings that it decodes.
Header read_header(std::string_view file) {
  Header header;
  for (size_t offset = 0;;) {
    while (byte_at(file, offset) != 0xff || !starts_segment(byte_at(file, offset + 1))) {
      ++offset;
    }
    const uint8_t marker = byte_at(file, offset + 1);
    const int length = std::max(word_at(file, offset + 2), 2);  // it counts itself
    const std::string_view segment = file.substr(offset + 4, length - 2);
    offset += 4 + segment.size();

    if (marker == kStartOfScan) {
      header.scans = file.substr(offset);
      return header;
    }
    if (starts_frame(marker)) {
      header.height = word_at(segment, 1);
      header.width = word_at(segment, 3);
      header.components = byte_at(segment, 5);
    } else if (marker == kMetadata && segment.starts_with(kExifPrefix) && header.exif.empty()) {
      header.exif = segment;
    } else if (marker == kMetadata && segment.starts_with(kXmpPrefix)) {
      header.xmp = segment;
    }
  }
}

/// Cameras and editors write files that draw these warnings, and lose no pixel by it.
bool is_harmless(std::string_view message) {
  constexpr std::array kWarnings = {"extraneous bytes before marker", "Invalid SOS parameters",
                                    "unknown JFIF revision", "Unknown Adobe color transform"};
  return std::any_of(kWarnings.begin(), kWarnings.end(),
                     [&](const char* warning) { return message.contains(warning); });
}

void decompress(std::string_view file, const Header& header, TJPF format, uint8_t* pixels) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  if (tjDecompress2(decoder.get(), reinterpret_cast<const uint8_t*>(file.data()), file.size(),
                    pixels, header.width, 0, header.height, format, TJFLAG_LIMITSCANS) != 0) {
    const std::string_view message = tjGetErrorStr2(decoder.get());
    if (!is_harmless(message)) {
      throw failure(message);
    }
  }
}

/// By Adobe's convention, 255 is no ink.
void inks_to_rgb(const std::vector<uint8_t>& cmyk, std::vector<uint8_t>& rgb) {
  for (size_t pixel = 0; pixel < cmyk.size() / 4; ++pixel) {
    for (size_t channel = 0; channel < 3; ++channel) {
      rgb[pixel * 3 + channel] = (cmyk[pixel * 4 + channel] * cmyk[pixel * 4 + 3] + 127) / 255;
    }
  }
}

}  // namespace

int64_t pixels_in_jpeg(std::string_view file) {
  const Header header = read_header(file);
  return int64_t{header.height} * header.width;
}

StoredPicture decode_jpeg(std::string_view file) {
  const Header header = read_header(file);
  if (header.height == 0 || header.width == 0) {
    throw failure("its header gives no size");
  }
  StoredPicture picture(header.height, header.width);
  // TurboJPEG tells only its first warning, so a harmless one would hide this.
  if (!header.scans.contains(kEndOfImage)) {
    throw failure(kTruncated);
  }

  if (header.components == 4) {
    std::vector<uint8_t> cmyk(picture.height * picture.width * 4);
    decompress(file, header, TJPF_CMYK, cmyk.data());
    inks_to_rgb(cmyk, picture.rgb);
  } else {
    decompress(file, header, TJPF_RGB, picture.rgb.data());
  }
  picture.exif = header.exif;
  picture.xmp = header.xmp;
  return picture;
}

}  // namespace weft
