#include "framework/media/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <random>

#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

/// A hidden file that is removed unless it is given its real name.
class Draft {
 public:
  explicit Draft(const fs::path& folder)
      : path_(folder / concat(".weft-", getpid(), "-", std::random_device()())),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    check(descriptor_ >= 0);
  }
  ~Draft() {
    close(descriptor_);
    unlink(path_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      check(written >= 0);
      bytes.remove_prefix(written);
    }
    check(fsync(descriptor_) == 0);
  }

  void replace(const fs::path& file) const { check(rename(path_.c_str(), file.c_str()) == 0); }

  /// Returns false if the name is taken.
  bool claim(const fs::path& file) const {
    // NFS has only the second way, and FAT only the first.
    const bool named =
        renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, file.c_str(), RENAME_NOREPLACE) == 0 ||
        (errno != EEXIST && link(path_.c_str(), file.c_str()) == 0);
    check(named || errno == EEXIST);
    return named;
  }

 private:
  fs::path path_;
  int descriptor_;
};

}  // namespace

fs::path numbered(const fs::path& file, int64_t number) {
  return file.parent_path() / concat(file.stem().string(), "-", number, file.extension().string());
}

fs::path identity_of(const fs::path& file) {
  std::error_code unreachable;  // writing it will say so
  const fs::path resolved = fs::weakly_canonical(fs::absolute(file), unreachable);
  return unreachable ? file : resolved;
}

void require_writable(const fs::path& file) {
  constexpr size_t kLongestName = NAME_MAX - 10;  // leaves room for a number
  if (file.filename().native().size() > kLongestName) {
    throw InputError(file.string(), ": the name is longer than ", kLongestName, " bytes");
  }
  try {
    if (fs::is_directory(file)) {
      throw std::system_error(EISDIR, std::generic_category());
    }
    fs::path folder = fs::absolute(file).parent_path();
    while (!fs::exists(fs::symlink_status(folder))) {
      folder = folder.parent_path();
    }
    const Draft trial(folder);
  } catch (const std::system_error& error) {
    throw InputError(file.string(), ": cannot be written: ", error.code().message());
  }
}

fs::path write_whole_file(const fs::path& file, std::string_view bytes, IfExists if_exists,
                          const std::set<fs::path>& reserved) {
  try {
    const fs::path folder = fs::absolute(file).parent_path();
    fs::create_directories(folder);
    const Draft draft(folder);
    draft.write(bytes);
    if (if_exists == IfExists::replace) {
      draft.replace(file);
      return file;
    }
    fs::path name = file;
    for (int64_t number = 1; !draft.claim(name);) {
      do {
        name = numbered(file, number++);
      } while (reserved.contains(identity_of(name)));
    }
    return name;
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        concat(file.string(), ": cannot be written: ", error.code().message()));
  }
}

}  // namespace weft
