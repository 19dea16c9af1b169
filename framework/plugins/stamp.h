#pragma once

#include <filesystem>
#include <string>

namespace weft {

/// Reads a plugin's stamp without running any of its code, and returns the plugin's name. Throws
/// if the file has no stamp, or names each field in which it differs from this host's.
std::string check_stamp(const std::filesystem::path& file);

/// The bytes by which the linker told this build from others; empty if it left none.
std::string build_id(const std::filesystem::path& file);

}  // namespace weft
