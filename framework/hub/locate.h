#pragma once

#include <filesystem>
#include <string>

namespace weft {

/// Where the file or adapter at a place lies on this machine. `name` picks a file within it.
std::filesystem::path local_file(const std::string& place, const std::string& name = "");

}  // namespace weft
