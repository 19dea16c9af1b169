#pragma once

#include <memory>
#include <optional>

#include "framework/hub/address.h"
#include "framework/hub/snapshot.h"
#include "framework/hub/transport.h"
#include "framework/system/descriptor.h"

namespace weft {

/// One repository's part of the cache that huggingface_hub keeps:
///   models--OWNER--NAME/blobs/HASH              contents
///                      /snapshots/COMMIT/FILE   a link to a blob
///                      /refs/REVISION           a commit
///   .locks/models--OWNER--NAME/HASH.lock
class HubCache {
 public:
  HubCache(const std::filesystem::path& root, const std::string& repository);

  std::filesystem::path folder_of(const Snapshot& snapshot) const;
  std::filesystem::path path_of(const HubFile& file) const;
  std::filesystem::path path_of(const Blob& blob) const;
  /// Where a blob lies until it is whole and verified.
  std::filesystem::path draft_of(const Blob& blob) const;

  /// What the revision stood for when it was last fetched, with the files that are here.
  std::optional<Snapshot> find(const HubAddress& address) const;
  bool has(const Blob& blob) const;
  /// The size of the blob, or of its draft.
  uint64_t bytes_held(const Blob& blob) const;

  /// Waits until nobody else writes the blob, and keeps them from it until the result is closed.
  std::unique_ptr<Descriptor> lock(const Blob& blob, const Poll& poll) const;
  void link(const HubFile& file, const Blob& blob) const;
  /// Points the revision at the commit, unless the cache is read-only.
  void remember(const Snapshot& snapshot) const;

 private:
  std::string commit_of(const std::string& revision) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace weft
