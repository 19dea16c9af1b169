#pragma once

#include <filesystem>
#include <optional>

namespace weft {

constexpr const char* kPeftFile = "adapter_model.safetensors";

/// The config beside an adapter's file, unless it is that of another adapter in the folder.
std::optional<std::filesystem::path> config_beside(const std::filesystem::path& file,
                                                   const auto& exists) {
  const std::filesystem::path config = file.parent_path() / "adapter_config.json";
  const bool is_own = file.filename() == kPeftFile || !exists(file.parent_path() / kPeftFile);
  return is_own && exists(config) ? std::optional(config) : std::nullopt;
}

}  // namespace weft
