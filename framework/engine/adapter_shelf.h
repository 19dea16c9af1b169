#pragma once

#include "framework/engine/planned_component.h"

namespace weft {

/// The adapters that requests have named. Each is opened and checked once.
class AdapterShelf {
 public:
  /// With `allows_absent`, one that is not on this machine is no error.
  explicit AdapterShelf(bool allows_absent) : allows_absent_(allows_absent) {}

  /// One that fits the components; null if it is yet to be fetched.
  std::shared_ptr<const Adapter> open(const std::string& place, const std::string& file_name,
                                      const PlannedComponent& target,
                                      const std::vector<PlannedComponent>& components);
  std::vector<std::filesystem::path> files() const;

 private:
  bool allows_absent_;
  // By place, version and target.
  std::map<std::array<std::string, 3>, std::shared_ptr<const Adapter>> adapters_;
};

}  // namespace weft
