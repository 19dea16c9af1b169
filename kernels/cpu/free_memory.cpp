#include "kernels/cpu/free_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace weft::cpu {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

/// The number that follows `key`, or else the file's first word. "max" is none.
std::optional<int64_t> number_in(const fs::path& file, const std::string& key = "") {
  std::ifstream words(file);
  for (std::string word; !key.empty() && words >> word && word != key;) {
  }
  int64_t number = 0;
  return words >> number ? std::optional(number) : std::nullopt;
}

/// In either version of control groups. A key that the other one has is simply missing.
int64_t left_in(const fs::path& group) {
  int64_t left = kNoLimit;
  for (const char* limit : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    left = std::min(left, number_in(group / limit).value_or(kNoLimit));
  }
  for (const char* used : {"anon", "shmem", "total_rss"}) {
    left -= number_in(group / "memory.stat", used).value_or(0);
  }
  return left;
}

}  // namespace

int64_t free_memory(const fs::path& root) {
  const auto kibibytes = number_in(root / "proc/meminfo", "MemAvailable:");
  int64_t least = kibibytes ? *kibibytes * 1024 : kNoLimit;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controller, name; std::getline(groups, number, ':') &&
                                             std::getline(groups, controller, ':') &&
                                             std::getline(groups, name);) {
    if (!controller.empty() && controller != "memory") {
      continue;
    }
    // A container sees its own group at the top, whatever it is called.
    fs::path group = root / "sys/fs/cgroup" / controller;
    least = std::min(least, left_in(group));
    for (const fs::path& part : fs::path(name).relative_path()) {
      least = std::min(least, left_in(group /= part));
    }
  }
  return std::max<int64_t>(least, 1);
}

}  // namespace weft::cpu
