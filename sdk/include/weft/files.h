#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace weft {

/// The whole of a text file of at most 256 MiB. Throws an InputError that names the file.
std::string read_file(const std::filesystem::path& file);

/// The object in a JSON file. Throws an InputError that names the file.
nlohmann::json read_json(const std::filesystem::path& file);

}  // namespace weft
