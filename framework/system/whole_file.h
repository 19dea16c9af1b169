#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string_view>

#include "framework/system/descriptor.h"

namespace weft {

enum class IfExists : std::uint8_t { number, replace };

/// "fox.png" and 2 give "fox-2.png".
std::filesystem::path numbered(const std::filesystem::path& file, int64_t number);

/// One spelling for all the ways to name a file.
std::filesystem::path identity_of(const std::filesystem::path& file);

/// Throws an InputError if the file could not be written. It leaves nothing behind.
void require_writable(const std::filesystem::path& file);

/// Writes a file that appears whole or not at all, and any missing folders. Returns its name.
/// `fill` writes the contents. A numbered name is none of the identities in `reserved`.
std::filesystem::path write_whole_file(const std::filesystem::path& file,
                                       const std::function<void(const Descriptor&)>& fill,
                                       IfExists if_exists,
                                       const std::set<std::filesystem::path>& reserved = {});
std::filesystem::path write_whole_file(const std::filesystem::path& file, std::string_view bytes,
                                       IfExists if_exists,
                                       const std::set<std::filesystem::path>& reserved = {});

}  // namespace weft
