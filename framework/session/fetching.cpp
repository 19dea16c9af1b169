#include "framework/session/fetching.h"

namespace weft {

Fetching::Fetching(bool names_hub, Command command, Crew& crew, Progress& progress,
                   const std::function<void()>& rehearse) {
  if (names_hub) {
    postponement_.emplace(progress);
  }
  if (command == Command::plan) {
    return;
  }
  const nlohmann::json snapshots = crew.follow("snapshots", [&] {
    if (!names_hub) {
      return nlohmann::json::object();
    }
    rehearse();
    return Hub::of_this_process().save();
  });
  if (!names_hub) {
    return;
  }
  Hub::of_this_process().adopt(snapshots);
  if (!crew.decides() && crew.launch() != nullptr) {  // its machine may have a cache of its own
    rehearse();
  }
  postponement_->catch_up();
  postponement_.reset();
}

}  // namespace weft
