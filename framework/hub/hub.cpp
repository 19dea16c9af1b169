#include "framework/hub/hub.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "framework/hub/hub_cache.h"
#include "framework/hub/hub_client.h"
#include "framework/hub/locate.h"

namespace weft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Snapshot, repository, revision, commit, files, why_unlisted)

namespace {

namespace fs = std::filesystem;

constexpr const char* kOffline = "HF_HUB_OFFLINE is set";

std::string id_of(const HubAddress& address) {
  return address.repository + (address.revision == "main" ? "" : "@" + address.revision);
}

}  // namespace

Hub& Hub::of_this_process() {
  static Hub hub;
  return hub;
}

const Snapshot& Hub::snapshot(const HubAddress& address) {
  const std::lock_guard lock(mutex_);
  const std::string id = id_of(address);
  if (!snapshots_.contains(id)) {
    snapshots_.emplace(id, look_up(address));
  }
  return snapshots_.at(id);
}

Snapshot Hub::look_up(const HubAddress& address) const {
  std::optional<Snapshot> found = HubCache(options_.cache, address.repository).find(address);
  std::string obstacle = kOffline;
  if (!options_.offline) {
    try {
      const HubClient client(options_, stop_if_interrupted);
      const auto ask = [&] { found = client.list(address); };
      found ? ask() : client.persist(ask);  // a cached model does not wait for the hub to return
      return *found;
    } catch (const HubUnavailable& failure) {
      obstacle = concat("the hub cannot be reached: ", failure.what());
    } catch (const InputError& refusal) {
      obstacle = refusal.what();
    }
  }
  if (!found) {
    throw InputError(id_of(address), " is not a local path, nor in the cache ",
                     options_.cache.string(), ", and ", obstacle);
  }
  if (!options_.offline) {
    observer_->note(concat("warning: using the cached ", id_of(address), ", because ", obstacle));
  }
  found->why_unlisted = obstacle;
  return *found;
}

fs::path Hub::folder_of(const Snapshot& snapshot) const {
  return HubCache(options_.cache, snapshot.repository).folder_of(snapshot);
}

std::set<HubFile> Hub::missing(const Snapshot& snapshot,
                               const std::vector<std::string>& names) const {
  std::set<HubFile> files;
  for (const std::string& name : names) {
    if (!fs::exists(folder_of(snapshot) / name)) {
      files.insert({&snapshot, name});
    }
  }
  return files;
}

void Hub::download_now(const std::set<HubFile>& files) {
  if (options_.offline && !files.empty()) {
    throw InputError(files.begin()->id(), " is not in the cache, and ", kOffline);
  }
  download(files, options_, *observer_);
}

void Hub::fetch(const Snapshot& snapshot, const std::vector<std::string>& names) {
  download_now(missing(snapshot, names));
  // Until a newer commit's weights are here, the older one is what can run offline.
  const HubCache cache(options_.cache, snapshot.repository);
  if (postponed_ == nullptr || !cache.find({snapshot.repository, snapshot.revision, ""})) {
    cache.remember(snapshot);
  }
}

void Hub::fetch_weights(const Snapshot& snapshot, const std::vector<std::string>& names) {
  if (std::set<HubFile> files = missing(snapshot, names); postponed_ != nullptr && !files.empty()) {
    const std::string first = files.begin()->id();
    postponed_->merge(files);
    throw Postponed(first, " has not been fetched yet");
  }
  fetch(snapshot, names);
}

nlohmann::json Hub::save() {
  const std::lock_guard lock(mutex_);
  return snapshots_;
}

void Hub::adopt(const nlohmann::json& saved) {
  const std::lock_guard lock(mutex_);
  snapshots_.merge(saved.get<std::map<std::string, Snapshot>>());
}

Postponement::Postponement(DownloadObserver& observer) {
  hub_->observer_ = &observer;
  hub_->postponed_ = &files_;
}

Postponement::~Postponement() {
  hub_->observer_ = &hub_->nobody_;
  hub_->postponed_ = nullptr;
}

void Postponement::catch_up() { hub_->download_now(std::exchange(files_, {})); }

}  // namespace weft
