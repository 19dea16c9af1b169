#include "framework/engine/adapter_shelf.h"

#include "framework/adapters/adapter_config.h"
#include "framework/hub/locate.h"

namespace weft {

namespace {

namespace fs = std::filesystem;

/// Changes when a local adapter is saved again.
std::string version_at(const fs::path& place, const std::string& file_name) {
  std::error_code absent;
  std::set<fs::path> files = {file_name.empty() ? place : place / file_name};
  if (const auto config = config_beside(
          *files.begin(), [&](const fs::path& file) { return exists(file, absent); })) {
    files.insert(*config);
  }
  if (file_name.empty()) {
    files.insert(fs::directory_iterator(place, absent), {});
  }
  std::string version;
  for (const fs::path& file : files) {
    version += concat(last_write_time(file, absent).time_since_epoch().count(), " ");
  }
  return version;
}

}  // namespace

std::shared_ptr<const Adapter> AdapterShelf::open(const std::string& place,
                                                  const std::string& file_name,
                                                  const PlannedComponent& target,
                                                  const std::vector<PlannedComponent>& components) {
  constexpr size_t kMostKept = 256;
  const std::array key = {concat(place, "/", file_name), version_at(place, file_name), target.name};
  if (adapters_.contains(key)) {
    return adapters_.at(key);
  }
  std::erase_if(adapters_, [&, is_full = adapters_.size() >= kMostKept](const auto& each) {
    const bool is_stale = each.first[0] == key[0] && each.first[1] != key[1];
    return is_stale || (is_full && each.second.use_count() == 1);
  });
  fs::path file;
  try {
    file = local_file(place, file_name);
  } catch (const Postponed&) {
    return nullptr;
  } catch (const InputError&) {
    if (!allows_absent_) {
      throw;
    }
    return nullptr;
  }
  Adapter::Tables encoders;
  for (const PlannedComponent& component : components) {
    if (component.role == Role::text_encoder) {
      encoders[component.name] = component.names;
    }
  }
  const auto adapter = std::make_shared<const Adapter>(file, target.name, target.names, encoders);
  for (const PlannedComponent& component : components) {
    if (adapter->changes().contains(component.name)) {
      component.rehearse_with({{adapter}});
    }
  }
  return adapters_[key] = adapter;
}

std::vector<fs::path> AdapterShelf::files() const {
  std::vector<fs::path> files;
  files.reserve(adapters_.size());
  for (const auto& [key, adapter] : adapters_) {
    files.push_back(adapter->tensors().path());
  }
  return files;
}

}  // namespace weft
