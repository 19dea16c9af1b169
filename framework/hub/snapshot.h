#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace weft {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

/// Hashes become names in the cache, so nothing else may pass for one.
inline bool is_hash(const std::string& text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// A repository at one commit.
struct Snapshot {
  std::string repository;
  std::string revision;  // that led to the commit
  std::string commit;
  std::set<std::string> files = {};
  /// If this is not empty, the hub has not told of the files, and they are those in the cache.
  std::string why_unlisted = {};
};

struct HubFile {
  const Snapshot* snapshot;
  std::string name;

  /// For messages.
  std::string id() const { return snapshot->repository + "/" + name; }
  auto operator<=>(const HubFile&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The contents of a file.
struct Blob {
  std::string hash;  // SHA-256 for a large file; otherwise git's SHA-1
  uint64_t size = 0;
};

}  // namespace weft
