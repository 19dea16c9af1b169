#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace weft {

/// A temporary folder that only this user can enter. It goes with this object, and all in it.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name =
        std::filesystem::absolute(std::filesystem::temp_directory_path()) / "weft-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + name);
    }
    path_ = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace weft
