#pragma once

#include <cstdint>
#include <filesystem>

namespace weft::cpu {

/// What this process could still take without swapping: the least that the machine and each of its
/// control groups leave. The cache of files counts as free. `root` is where /proc and /sys are.
int64_t free_memory(const std::filesystem::path& root = "/");

}  // namespace weft::cpu
