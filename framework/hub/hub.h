#pragma once

#include <map>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "framework/hub/address.h"
#include "framework/hub/downloads.h"

namespace weft {

/// This process's dealings with the hub. A revision stands for one commit as long as it runs.
class Hub {
 public:
  static Hub& of_this_process();

  /// As the hub lists it, or else as the cache holds it.
  const Snapshot& snapshot(const HubAddress& address);
  std::filesystem::path folder_of(const Snapshot& snapshot) const;
  /// Downloads those of the snapshot's files that the cache lacks.
  void fetch(const Snapshot& snapshot, const std::vector<std::string>& names);
  /// The same, but during a Postponement it notes them and throws Postponed.
  void fetch_weights(const Snapshot& snapshot, const std::vector<std::string>& names);

  /// The snapshots so far, for other ranks to adopt.
  nlohmann::json save();
  void adopt(const nlohmann::json& saved);

 private:
  friend class Postponement;

  Hub() = default;
  Snapshot look_up(const HubAddress& address) const;
  std::set<HubFile> missing(const Snapshot& snapshot, const std::vector<std::string>& names) const;
  void download_now(const std::set<HubFile>& files);

  const HubOptions options_ = HubOptions::of_this_process();
  std::mutex mutex_;  // of the snapshots
  std::map<std::string, Snapshot> snapshots_;
  DownloadObserver nobody_;
  DownloadObserver* observer_ = &nobody_;
  std::set<HubFile>* postponed_ = nullptr;
};

/// While it exists, the weights that are asked for are only noted, so that a job can be checked
/// before its gigabytes are fetched. No other thread may use the hub meanwhile.
class Postponement {
 public:
  explicit Postponement(DownloadObserver& observer);
  ~Postponement();
  Postponement(const Postponement&) = delete;
  Postponement& operator=(const Postponement&) = delete;

  /// Downloads all that were noted, together.
  void catch_up();

 private:
  Hub* hub_ = &Hub::of_this_process();
  std::set<HubFile> files_;
};

}  // namespace weft
