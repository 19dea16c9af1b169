#pragma once

#include <nlohmann/json.hpp>

#include "framework/job/parallel_options.h"
#include "tests/support/workspace.h"

namespace weft::test {

/// A test that runs one request of a twin on several meshes.
class MeshWorkspace : public Workspace {
 protected:
  /// Writes a float32 job. `request` holds keys of [request], and may go on to other tables.
  void write_request(const std::string& twin, const std::string& request) const;
  /// The arguments that set these keys of [parallel].
  static Arguments on(const nlohmann::json& keys);
  /// Runs the job into `name`.safetensors, and returns its report.
  nlohmann::json run_to(const std::string& name, Arguments more = {}) const;
  /// What `weft plan --json` says of the job.
  nlohmann::json plan(Arguments more = {}) const;
  /// Expects the pixels of one rank, and returns the report.
  nlohmann::json expect_as_one_rank(const Arguments& more) const;
  void expect_same_pixels(const std::string& name, const std::string& other) const;

  /// A prompt of this many words, each of which is a token to the twins' T5.
  static std::string words(int64_t count);
};

}  // namespace weft::test
