#pragma once

#include "framework/hub/hub.h"
#include "framework/launch/crew.h"
#include "framework/session/options.h"
#include "framework/session/progress.h"

namespace weft {

/// Brings what a job names on the hub into the cache, at the same commits for all ranks.
class Fetching {
 public:
  /// `rehearse` checks the job as far as that is possible without weights, and asks for those that
  /// it needs. They are fetched only if it returns. A plan fetches none, as long as this exists.
  Fetching(bool names_hub, Command command, Crew& crew, Progress& progress,
           const std::function<void()>& rehearse);

 private:
  std::optional<Postponement> postponement_;
};

}  // namespace weft
