#pragma once

#include <functional>
#include <vector>

#include "framework/hub/address.h"
#include "framework/hub/snapshot.h"
#include "weft/error.h"

namespace weft {

/// A folder in a repository on the hub. Names are relative to it, and may lead further down.
class HubFolder {
 public:
  using Filter = std::function<bool(const std::filesystem::path& name)>;

  explicit HubFolder(const HubAddress& address);

  /// Where it lies in the cache.
  std::filesystem::path path() const;
  bool has(const std::string& name) const;
  std::vector<std::string> names(const Filter& wanted) const;

  /// Both throw an InputError if the repository lacks one.
  void fetch(const std::vector<std::string>& names) const;
  void fetch_weights(const std::vector<std::string>& names) const;

  /// "owner/name/folder", for messages.
  std::string id() const;
  /// Says that the folder lacks something, and which of the `alike` it has.
  InputError lacks(const std::string& what, const Filter& alike) const;

 private:
  std::vector<std::string> in_repository(const std::vector<std::string>& names) const;

  const Snapshot* snapshot_;
  std::string prefix_;  // empty, or with a slash at its end
};

/// The first few names, for a message.
std::string short_list(const std::vector<std::string>& names);

}  // namespace weft
