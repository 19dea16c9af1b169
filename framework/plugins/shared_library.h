#pragma once

#include <filesystem>
#include <string>

namespace weft {

/// Loads a library for good, with its symbols bound now and kept private, and finds one of them.
void* load_symbol(const std::filesystem::path& library, const std::string& symbol);

/// The lib/weft folder of the installation that this code belongs to.
std::filesystem::path library_folder();

}  // namespace weft
