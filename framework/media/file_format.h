#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace weft {

struct Extent;

enum class FileFormat : std::uint8_t { png, jpeg, webp, mp4, gif, safetensors };

constexpr const char* kOutputExtensions = ".png, .jpg, .webp, .mp4, .gif or .safetensors";

/// By the extension, in any letter case.
std::optional<FileFormat> format_of_file(const std::filesystem::path& file);

inline bool is_video(FileFormat format) {
  return format == FileFormat::mp4 || format == FileFormat::gif;
}

/// The reason, if the format cannot hold a result of this size, length or rate.
std::optional<std::string> why_unfit(FileFormat format, const Extent& extent);

}  // namespace weft
