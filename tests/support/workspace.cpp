#include "tests/support/workspace.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

#include "framework/plugins/shared_library.h"
#include "weft/error.h"
#include "weft/files.h"

namespace weft::test {
namespace {

fs::path prefix() { return library_folder().parent_path().parent_path(); }

/// The state and the parent of a process.
std::pair<char, pid_t> status_of(const std::string& process) {
  std::string skipped;
  std::pair<char, pid_t> status{'X', 0};
  std::ifstream("/proc/" + process + "/stat") >> skipped >> skipped >> status.first >>
      status.second;
  return status;
}

bool has_variable(const fs::path& process, const std::string& assignment) {
  std::ifstream environment(process / "environ");
  for (std::string each; std::getline(environment, each, '\0');) {
    if (each == assignment) {
      return true;
    }
  }
  return false;
}

}  // namespace

fs::path references() {
  const char* folder = std::getenv("WEFT_REFERENCES");
  return folder != nullptr ? fs::absolute(folder) : prefix() / "references";
}

fs::path test_plugin_folder(const std::string& name) {
  return library_folder() / "test-plugins" / name;
}

std::string test_device() {
  const char* name = std::getenv("WEFT_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 6000 && !condition(); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return condition();
}

char state_of(pid_t process) { return status_of(std::to_string(process)).first; }

bool has_ended(pid_t process) {
  const char state = state_of(process);
  return state == 'X' || state == 'Z';
}

std::vector<pid_t> children_of(pid_t parent, const std::string& assignment) {
  std::vector<pid_t> children;
  for (const fs::path& entry : fs::directory_iterator("/proc")) {
    if (status_of(entry.filename()).second == parent &&
        (assignment.empty() || has_variable(entry, assignment))) {
      children.push_back(std::stoi(entry.filename()));
    }
  }
  return children;
}

Workspace::Workspace() : program_(prefix() / "bin/weft") {
  std::string name = fs::temp_directory_path() / "weft test é-XXXXXX";
  folder_ = mkdtemp(name.data());
  // A path that looks like an id must reach neither the network nor the user's cache and token.
  variables_ = {{"HF_HUB_OFFLINE", "1"},
                {"HF_HOME", path("huggingface")},
                {"HF_HUB_CACHE", ""},
                {"HF_TOKEN", ""}};
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Workspace::write(const std::string& name, const std::string& bytes) const {
  fs::create_directories(path(name).parent_path());
  std::ofstream(path(name), std::ios::binary) << bytes;
}

void Workspace::copy_twin(const std::string& name) const {
  fs::copy(references() / name, path("model"), fs::copy_options::recursive);
}

void Workspace::write_job(const std::string& extra) const {
  write("job.toml",
        concat("model.path = ", fs::exists(path("model")) ? "model" : references() / "dev", R"(
model.device = "cpu"
[defaults]
prompt = "a red circle above a blue square"
width = 80
height = 48
num_inference_steps = 3
max_sequence_length = 13
seed = 7
output = "out/picture.png"
)",
               extra));
}

void Workspace::install_with_plugins(const std::vector<std::string>& names) {
  const fs::path copy = path("installed");
  fs::create_directories(copy / "bin");
  fs::create_directories(copy / "lib/weft/plugins");
  std::vector<fs::path> files = {"bin/weft", "lib/libweft_sdk.so", "lib/libweft_text.so"};
  for (const std::string& name : names) {
    files.emplace_back("lib/weft/plugins/" + name + ".so");
  }
  for (const fs::path& file : files) {
    fs::copy(prefix() / file, copy / file);
  }
  program_ = copy / "bin/weft";
}

void Workspace::shadow_program(const std::string& name, const std::string& script) {
  const std::string searched = std::getenv("PATH");
  write("shadows/" + name, concat("#!/bin/sh\nPATH='", searched, "'\n", script, "\n"));
  fs::permissions(path("shadows/" + name), fs::perms::owner_all);
  set_variable("PATH", concat(path("shadows").string(), ":", searched));
}

std::vector<std::string> Workspace::names_in(const std::string& folder) const {
  std::vector<std::string> names;
  for (const fs::path& entry : fs::directory_iterator(path(folder))) {
    names.push_back(entry.filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string Workspace::tool(const Arguments& command) const {
  const Finished run = wait_for(spawn(command));
  EXPECT_EQ(run.status, 0) << run.err;
  return run.out;
}

pid_t Workspace::start(Arguments arguments) const {
  arguments.insert(arguments.begin(), program_);
  return spawn(arguments);
}

pid_t Workspace::spawn(const Arguments& command, const std::string& log) const {
  Arguments arguments = {"env"};
  for (const auto& [name, value] : variables_) {
    arguments.push_back(concat(name, "=", value));
  }
  arguments.insert(arguments.end(), command.begin(), command.end());
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&actions, 1, (log + "stdout").c_str(), kFlags, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (log + "stderr").c_str(), kFlags, 0600);
  pid_t process = 0;
  const int failure = posix_spawnp(&process, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw std::system_error(failure, std::generic_category(), command.front());
  }
  return process;
}

Finished Workspace::wait_for(pid_t process, const std::string& log) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          read_file(path(log + "stdout")), read_file(path(log + "stderr"))};
}

bool Workspace::prints(const std::string& text, const std::string& log) const {
  return eventually([&] { return read_file(path(log + "stderr")).contains(text); });
}

Finished Workspace::run_job(Arguments more) const {
  more.insert(more.begin(), {"run", "job.toml"});
  return weft(more);
}

void Workspace::expect_failure(const Finished& run, int status,
                               const std::vector<std::string>& words) const {
  EXPECT_EQ(run.status, status) << run.err;
  for (const std::string& word : words) {
    EXPECT_THAT(run.err, testing::HasSubstr(word));
  }
  EXPECT_EQ(run.out, "");
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace weft::test
