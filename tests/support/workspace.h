#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

/// What the oracle wrote: twins, and the results expected of them.
fs::path references();
/// The folder that holds one of the plugins that are built for the tests.
fs::path test_plugin_folder(const std::string& name);
/// "cpu", unless WEFT_TEST_DEVICE says otherwise.
std::string test_device();

struct Finished {
  int status;  // minus the signal, if one ended it
  std::string out;
  std::string err;
};

/// A test with a scratch folder, in which it can run the program.
class Workspace : public testing::Test {
 protected:
  Workspace();
  ~Workspace() override;

  fs::path path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, const std::string& bytes) const;
  /// Copies a twin to "model", for the test to damage.
  void copy_twin(const std::string& name) const;
  /// Writes job.toml: a small request to the dev twin, or to "model" if that exists.
  void write_job(const std::string& extra = "") const;
  /// Runs a copy of the program that has only these of the bundled plugins.
  void install_with_plugins(const std::vector<std::string>& names);

  pid_t start(Arguments arguments) const;
  Finished wait_for(pid_t process) const;
  Finished weft(const Arguments& arguments) const { return wait_for(start(arguments)); }
  /// `weft run job.toml`, with more arguments.
  Finished run_job(Arguments more = {}) const;
  /// Expects the status, each of the words in the message, and no output.
  void expect_failure(const Finished& run, int status, const std::vector<std::string>& words) const;

 private:
  fs::path folder_;
  fs::path program_;
};

}  // namespace weft::test
