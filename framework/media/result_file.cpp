#include "framework/media/result_file.h"

#include <strings.h>

#include "framework/media/picture_formats.h"
#include "framework/weights/safetensors.h"

namespace weft {

constexpr const char* kLatentsFormatVersion = "1";

std::optional<FileFormat> format_of_file(const std::filesystem::path& file) {
  for (const auto& [extension, format] : {std::pair(".png", FileFormat::png),
                                          {".jpg", FileFormat::jpeg},
                                          {".jpeg", FileFormat::jpeg},
                                          {".webp", FileFormat::webp},
                                          {".safetensors", FileFormat::safetensors}}) {
    if (strcasecmp(file.extension().c_str(), extension) == 0) {
      return format;
    }
  }
  return std::nullopt;
}

std::string encode_result(const Media& media, FileFormat format, const std::string& settings) {
  if (format == FileFormat::safetensors) {
    return encode_safetensors({{"latents", media.latents}, {"pixels", media.pixels}},
                              {{"format_version", kLatentsFormatVersion}, {"weft", settings}});
  }
  TORCH_CHECK(media.pixels.size(0) == 1, "a picture file cannot hold ", media.pixels.size(0),
              " frames");
  const Tensor bytes = media.pixels[0].mul(255).round_().to(at::kByte).contiguous();
  const Picture picture{.pixels = bytes.const_data_ptr<uint8_t>(),
                        .width = static_cast<int>(bytes.size(1)),
                        .height = static_cast<int>(bytes.size(0))};
  if (format == FileFormat::png) {
    return encode_png(picture, settings);
  }
  return format == FileFormat::jpeg ? encode_jpeg(picture) : encode_webp(picture);
}

}  // namespace weft
