#include "framework/system/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <random>

#include "framework/system/child_process.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// The file's folder, or the nearest above it that exists.
fs::path nearest_folder(const fs::path& file) {
  fs::path folder = fs::absolute(file).parent_path();
  while (!fs::exists(fs::symlink_status(folder))) {
    folder = folder.parent_path();
  }
  return folder;
}

/// A file that is removed unless it is given its real name. Where the file system allows, it has no
/// name while it is written, so that even a killed process leaves nothing. Elsewhere it is hidden.
class Draft {
 public:
  explicit Draft(const fs::path& folder)
      : path_(folder / concat(".weft-", getpid(), "-", std::random_device()())), file_(create()) {}
  ~Draft() { unlink(path_.c_str()); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const Descriptor& file() const { return file_; }

  /// Gives it the hidden name.
  void attach() const {
    check_call(fs::exists(path_) || linkat(AT_FDCWD, file_.path().c_str(), AT_FDCWD, path_.c_str(),
                                           AT_SYMLINK_FOLLOW) == 0);
  }

  void replace(const fs::path& file) const { check_call(rename(path_.c_str(), file.c_str()) == 0); }

  /// Returns false if the name is taken.
  bool claim(const fs::path& file) const {
    // NFS has only the second way, and FAT only the first.
    const bool named =
        renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, file.c_str(), RENAME_NOREPLACE) == 0 ||
        (errno != EEXIST && link(path_.c_str(), file.c_str()) == 0);
    check_call(named || errno == EEXIST);
    return named;
  }

 private:
  int create() const {
    constexpr int kFlags = O_WRONLY | O_CLOEXEC;
    const int nameless = open(path_.parent_path().c_str(), kFlags | O_TMPFILE, 0666);
    return nameless >= 0 ? nameless : open(path_.c_str(), kFlags | O_CREAT | O_EXCL, 0666);
  }

  fs::path path_;
  Descriptor file_;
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
    // The system would not say so of a folder below one that is missing.
    if (std::any_of(file.begin(), file.end(),
                    [](const fs::path& name) { return name.native().size() > NAME_MAX; })) {
      throw std::system_error(ENAMETOOLONG, std::generic_category());
    }
    Draft(nearest_folder(file)).attach();
  } catch (const std::system_error& error) {
    throw InputError(file.string(), ": cannot be written: ", error.code().message());
  }
}

fs::path write_whole_file(const fs::path& file, const std::function<void(const Descriptor&)>& fill,
                          IfExists if_exists, const std::set<fs::path>& reserved) {
  try {
    const Draft draft(nearest_folder(file));
    fill(draft.file());
    check_call(fsync(draft.file().number()) == 0);
    draft.attach();
    fs::create_directories(fs::absolute(file).parent_path());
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
  } catch (const ChildFailed& error) {
    throw std::runtime_error(concat(file.string(), ": cannot be written: ", error.what()));
  }
}

fs::path write_whole_file(const fs::path& file, std::string_view bytes, IfExists if_exists,
                          const std::set<fs::path>& reserved) {
  const auto fill = [&](const Descriptor& draft) { draft.write(bytes); };
  return write_whole_file(file, fill, if_exists, reserved);
}

}  // namespace weft
