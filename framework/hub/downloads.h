#pragma once

#include <set>

#include "framework/hub/hub_options.h"
#include "framework/hub/snapshot.h"

namespace weft {

/// In bytes. The total is not zero.
struct DownloadState {
  double done;
  double total;
  double per_second;
};

/// Is told what is fetched, on the thread that asked for it. This class itself keeps it quiet.
class DownloadObserver {
 public:
  virtual ~DownloadObserver() = default;
  virtual void note(const std::string& /*line*/) {}
  /// Several times a second. It must not throw.
  virtual void downloaded(const DownloadState& /*state*/) {}
};

/// Ends the work at hand after Ctrl-C.
void stop_if_interrupted();

/// Puts the files into the cache, a few at a time, or refuses to if the disk cannot hold them.
/// None appears in its snapshot before all are verified: a tokenizer that lacked a file might
/// still load.
void download(const std::set<HubFile>& files, const HubOptions& options,
              DownloadObserver& observer);

}  // namespace weft
