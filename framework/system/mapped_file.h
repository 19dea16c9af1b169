#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

/// A regular file, mapped read-only. Only the pages that are touched are read.
class MappedFile {
 public:
  /// Throws an InputError that names the file.
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }
  /// Takes a part out of the process's resident memory. It can still be read.
  static void forget(std::string_view part);

 private:
  std::string_view bytes_;
};

}  // namespace weft
