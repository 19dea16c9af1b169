#pragma once

#include <filesystem>
#include <list>
#include <mutex>

#include "framework/system/mapped_file.h"

namespace weft {

/// Tells a file from any other, and from itself once it is saved again, even within a clock's tick.
struct FileVersion {
  explicit FileVersion(const std::filesystem::path& file) {
    constexpr size_t kHashed = 16 << 20;
    const MappedFile mapped(file);
    size = mapped.bytes().size();
    hash = std::hash<std::string_view>()(mapped.bytes().substr(0, kHashed));
    saved_at = last_write_time(file);
  }
  bool operator==(const FileVersion&) const = default;

  size_t size;
  size_t hash;
  std::filesystem::file_time_type saved_at;
};

/// What was last made of some files, up to a total weight. Any thread may use it.
template <class Value, class Key = FileVersion>
class RecentFiles {
 public:
  using Weigh = size_t (*)(const Value&);

  explicit RecentFiles(
      size_t most_weight, Weigh weigh = [](const Value&) { return 1UZ; })
      : most_weight_(most_weight), weigh_(weigh) {}

  Value get(const Key& key, const auto& make) {
    std::unique_lock lock(mutex_);
    if (const auto known = std::ranges::find(entries_, key, &Entry::first);
        known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
      return known->second;
    }
    lock.unlock();
    Value value = make();
    lock.lock();
    entries_.emplace_front(key, value);
    for (weight_ += weigh_(value); weight_ > most_weight_; entries_.pop_back()) {
      weight_ -= weigh_(entries_.back().second);
    }
    return value;
  }

 private:
  using Entry = std::pair<Key, Value>;

  size_t most_weight_;
  Weigh weigh_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
  size_t weight_ = 0;
};

}  // namespace weft
