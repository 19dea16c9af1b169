#include "framework/media/file_format.h"

#include <strings.h>

#include "weft/pipeline.h"

namespace weft {
namespace {

constexpr double kFastestGif = 50;  // browsers stretch a shorter delay than 20 ms to 100 ms

int64_t longest_side(FileFormat format) {
  switch (format) {
    case FileFormat::webp:
      return 16'383;
    case FileFormat::mp4:
      return 16'384;
    case FileFormat::jpeg:
    case FileFormat::gif:
      return 65'500;
    default:
      return 1'000'000;  // libpng's limit
  }
}

}  // namespace

std::optional<FileFormat> format_of_file(const std::filesystem::path& file) {
  for (const auto& [extension, format] : {std::pair(".png", FileFormat::png),
                                          {".jpg", FileFormat::jpeg},
                                          {".jpeg", FileFormat::jpeg},
                                          {".webp", FileFormat::webp},
                                          {".mp4", FileFormat::mp4},
                                          {".gif", FileFormat::gif},
                                          {".safetensors", FileFormat::safetensors}}) {
    if (strcasecmp(file.extension().c_str(), extension) == 0) {
      return format;
    }
  }
  return std::nullopt;
}

std::optional<std::string> why_unfit(FileFormat format, const Extent& extent) {
  if (format == FileFormat::safetensors) {
    return std::nullopt;
  }
  const std::string size = concat(extent.width, "x", extent.height);
  if (extent.frames > 1 && !is_video(format)) {
    return concat("a picture cannot hold ", extent.frames,
                  " frames; expected .mp4, .gif or .safetensors");
  }
  if (std::max(extent.width, extent.height) > longest_side(format)) {
    return concat("this format ends at ", longest_side(format), " pixels a side, found ", size);
  }
  if (format == FileFormat::mp4 && (extent.width % 2 != 0 || extent.height % 2 != 0)) {
    return "an mp4 needs an even width and height, found " + size;
  }
  if (format == FileFormat::gif && extent.frames > 1 && extent.frame_rate > kFastestGif) {
    return concat("a GIF plays at most ", kFastestGif, " frames a second, found ",
                  extent.frame_rate);
  }
  return std::nullopt;
}

}  // namespace weft
