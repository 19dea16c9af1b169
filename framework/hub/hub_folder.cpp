#include "framework/hub/hub_folder.h"

#include <span>

#include "framework/hub/hub.h"

namespace weft {

namespace fs = std::filesystem;

HubFolder::HubFolder(const HubAddress& address)
    : snapshot_(&Hub::of_this_process().snapshot(address)),
      prefix_(address.path.empty() ? "" : address.path + "/") {}

fs::path HubFolder::path() const {
  return (Hub::of_this_process().folder_of(*snapshot_) / prefix_).parent_path();
}

std::string HubFolder::id() const {
  return (fs::path(snapshot_->repository) / prefix_).parent_path();
}

bool HubFolder::has(const std::string& name) const {
  return snapshot_->files.contains(prefix_ + name);
}

std::vector<std::string> HubFolder::names(const Filter& wanted) const {
  std::vector<std::string> names;
  for (const std::string& file : snapshot_->files) {
    if (file.starts_with(prefix_) && wanted(file.substr(prefix_.size()))) {
      names.push_back(file.substr(prefix_.size()));
    }
  }
  return names;
}

std::vector<std::string> HubFolder::in_repository(const std::vector<std::string>& names) const {
  std::vector<std::string> files;
  for (const std::string& name : names) {
    if (!has(name)) {
      throw lacks(
          name, [&](const fs::path& other) { return names_weights(name) && names_weights(other); });
    }
    files.push_back(prefix_ + name);
  }
  return files;
}

void HubFolder::fetch(const std::vector<std::string>& names) const {
  Hub::of_this_process().fetch(*snapshot_, in_repository(names));
}

void HubFolder::fetch_weights(const std::vector<std::string>& names) const {
  Hub::of_this_process().fetch_weights(*snapshot_, in_repository(names));
}

InputError HubFolder::lacks(const std::string& what, const Filter& alike) const {
  if (!snapshot_->why_unlisted.empty()) {
    return InputError(id(), ": the cache has no ", what, ", and ", snapshot_->why_unlisted);
  }
  const std::vector<std::string> others = names(alike);
  return InputError(id(), " has no ", what, others.empty() ? "" : "; it has ", short_list(others));
}

std::string short_list(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 16;
  return names.size() <= kMostShown ? comma_list(names)
                                    : concat(comma_list(std::span(names).first(kMostShown)),
                                             " and ", names.size() - kMostShown, " more");
}

}  // namespace weft
