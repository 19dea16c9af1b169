#include "framework/hub/hub_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <random>
#include <thread>

#include "framework/system/whole_file.h"
#include "weft/error.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

std::optional<uint64_t> size_of(const fs::path& file) {
  std::error_code absent;
  const uint64_t size = fs::file_size(file, absent);
  return absent ? std::nullopt : std::optional(size);
}

/// Whoever held a lock may have removed its file, which then keeps nobody out.
bool still_has_name(const Descriptor& file) {
  struct stat status{};
  check_call(fstat(file.number(), &status) == 0);
  return status.st_nlink > 0;
}

}  // namespace

HubCache::HubCache(const fs::path& root, const std::string& repository)
    : folder_(root / ("models--" + boost::replace_all_copy(repository, "/", "--"))),
      locks_(root / ".locks" / folder_.filename()) {}

fs::path HubCache::folder_of(const Snapshot& snapshot) const {
  return folder_ / "snapshots" / snapshot.commit;
}

fs::path HubCache::path_of(const HubFile& file) const {
  return folder_of(*file.snapshot) / file.name;
}

fs::path HubCache::path_of(const Blob& blob) const { return folder_ / "blobs" / blob.hash; }

fs::path HubCache::draft_of(const Blob& blob) const { return path_of(blob) += ".incomplete"; }

std::string HubCache::commit_of(const std::string& revision) const {
  std::string commit = revision;
  if (!is_hash(revision, kSha1Digits)) {
    std::ifstream(folder_ / "refs" / revision) >> commit;
  }
  return commit;
}

std::optional<Snapshot> HubCache::find(const HubAddress& address) const {
  Snapshot snapshot{address.repository, address.revision, commit_of(address.revision)};
  const fs::path folder = folder_of(snapshot);
  if (!is_hash(snapshot.commit, kSha1Digits) || !fs::is_directory(folder)) {
    return std::nullopt;
  }
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) {
      snapshot.files.insert(entry.path().lexically_relative(folder));
    }
  }
  return snapshot;
}

bool HubCache::has(const Blob& blob) const { return size_of(path_of(blob)) == blob.size; }

uint64_t HubCache::bytes_held(const Blob& blob) const {
  // The draft first, as it may become the blob in between.
  const uint64_t drafted = size_of(draft_of(blob)).value_or(0);
  return has(blob) ? blob.size : std::min(drafted, blob.size);
}

std::unique_ptr<Descriptor> HubCache::lock(const Blob& blob, const Poll& poll) const {
  fs::create_directories(locks_);
  fs::create_directories(path_of(blob).parent_path());
  const fs::path name = locks_ / (blob.hash + ".lock");
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    auto file =
        std::make_unique<Descriptor>(open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664));
    const bool is_ours = flock(file->number(), LOCK_EX | LOCK_NB) == 0;
    check_call(is_ours || errno == EWOULDBLOCK);
    if (is_ours && still_has_name(*file)) {
      return file;
    }
    poll();
  }
}

void HubCache::link(const HubFile& file, const Blob& blob) const {
  const fs::path name = path_of(file);
  fs::create_directories(name.parent_path());
  // Made aside and renamed, because another process may be reading through the same link.
  const fs::path aside = folder_ / concat(".link-", getpid(), "-", std::random_device()());
  fs::create_symlink(path_of(blob).lexically_relative(name.parent_path()), aside);
  fs::rename(aside, name);
}

void HubCache::remember(const Snapshot& snapshot) const {
  if (commit_of(snapshot.revision) != snapshot.commit && access(folder_.c_str(), W_OK) == 0) {
    write_whole_file(folder_ / "refs" / snapshot.revision, snapshot.commit, IfExists::replace);
  }
}

}  // namespace weft
