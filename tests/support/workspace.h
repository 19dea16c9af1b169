#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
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

/// Waits up to a minute for the condition.
bool eventually(const std::function<bool()>& condition);

/// The state of a process as /proc gives it, such as 'T' for stopped; 'X' if it is gone.
char state_of(pid_t process);
bool has_ended(pid_t process);
/// The children of a process whose environment holds `assignment`, such as "RANK=1".
std::vector<pid_t> children_of(pid_t parent, const std::string& assignment = "");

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
  const fs::path& program() const { return program_; }
  void write(const std::string& name, const std::string& bytes) const;
  /// Copies a twin to "model", for the test to damage.
  void copy_twin(const std::string& name) const;
  /// Writes job.toml: a small request to the dev twin, or to "model" if that exists.
  void write_job(const std::string& extra = "") const;
  /// Runs a copy of the program that has only these of the bundled plugins.
  void install_with_plugins(const std::vector<std::string>& names);

  /// For the runs that are started from now on.
  void set_variable(const std::string& name, const std::string& value) { variables_[name] = value; }
  /// Puts a shell script in front of the program of this name on PATH.
  void shadow_program(const std::string& name, const std::string& script);
  /// The names in a folder, hidden ones too.
  std::vector<std::string> names_in(const std::string& folder) const;

  /// Runs a program from PATH, and returns what it printed. Expects it to succeed.
  std::string tool(const Arguments& command) const;
  pid_t start(Arguments arguments) const;
  /// Starts any command. What it prints goes to `log` + "stdout" and `log` + "stderr".
  pid_t spawn(const Arguments& command, const std::string& log = "") const;
  Finished wait_for(pid_t process, const std::string& log = "") const;
  /// Waits until a process that was started with this log has printed the text.
  bool prints(const std::string& text, const std::string& log = "") const;
  Finished weft(const Arguments& arguments) const { return wait_for(start(arguments)); }
  /// `weft run job.toml`, with more arguments.
  Finished run_job(Arguments more = {}) const;
  /// Expects the status, each of the words in the message, and no output.
  void expect_failure(const Finished& run, int status, const std::vector<std::string>& words) const;

 private:
  fs::path folder_;
  fs::path program_;
  std::map<std::string, std::string> variables_;
};

}  // namespace weft::test
