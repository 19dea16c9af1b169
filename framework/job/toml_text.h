#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

namespace weft {

constexpr int64_t kMostKeyParts = 16;

/// Throws an InputError that names the file.
nlohmann::json read_toml(const std::filesystem::path& file);

/// What is not a value of TOML is text.
nlohmann::json toml_value_or_text(const std::string& text);

}  // namespace weft
