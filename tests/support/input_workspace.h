#pragma once

#include "tests/support/mesh_workspace.h"

namespace weft::test {

/// A test whose requests name the oracle's files in inputs/.
class InputWorkspace : public MeshWorkspace {
 protected:
  InputWorkspace();

  /// Expects the job to be refused with these words, before any weight is read.
  void expect_refusal(const Arguments& more, const std::vector<std::string>& words) const;
  /// The report's entry for the job's request.
  nlohmann::json result_with(const Arguments& more = {}) const {
    return run_to("result", more)["requests"][0];
  }
  /// The argument that gives the job a twin's ControlNet.
  static std::string controlnet_of(const std::string& twin);
};

}  // namespace weft::test
