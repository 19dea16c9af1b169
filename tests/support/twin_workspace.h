#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/workspace.h"
#include "weft/tensor.h"

namespace weft::test {

/// A workspace for a twin of any family, which a test may copy and damage.
class TwinWorkspace : public Workspace {
 protected:
  /// Writes job.toml: a small request that causes no warning, to "model" if that exists.
  void write_job_for(const std::string& twin, const std::string& extra = "") const;
  /// Writes job.toml: the requests whose results the oracle wrote, in float32.
  void write_oracle_job(const std::string& twin) const;
  /// Runs these requests over that small one, and returns the report's entry for each.
  nlohmann::json report_on(const std::string& twin, const nlohmann::json& requests) const;

  /// Rewrites whichever of a copied component's files holds the tensor.
  void edit(const std::string& component, const std::string& name,
            const std::function<void(NamedTensors&)>& change) const;
  void plant_nan(const std::string& component, const std::string& name) const;
};

}  // namespace weft::test
