#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace weft {

// Each throws an InputError that names the file.

/// The whole of a text file.
std::string read_file(const std::filesystem::path& file, size_t most_mib = 256);

/// The object in a modest JSON file of at most 64 MiB.
nlohmann::json read_json(const std::filesystem::path& file);

/// Before parsing: refuses JSON that is too deep to walk, or would take gigabytes.
void require_modest_json(std::string_view text, const std::string& origin,
                         int64_t most_values = 4'000'000);

}  // namespace weft
