#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "weft/tensor.h"

namespace weft {

enum class FileFormat : std::uint8_t { png, jpeg, webp, safetensors };

constexpr const char* kOutputExtensions = ".png, .jpg, .webp or .safetensors";

/// By the extension, in any letter case.
std::optional<FileFormat> format_of_file(const std::filesystem::path& file);

/// On the host, in float32.
struct Media {
  Tensor latents;  // with a batch axis, as diffusers returns them
  Tensor pixels;   // [frames, height, width, 3] in 0..1
};

/// The bytes of an output file. `settings` is the JSON that says how the result was made.
std::string encode_result(const Media& media, FileFormat format, const std::string& settings);

}  // namespace weft
