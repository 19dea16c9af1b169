#include "framework/launch/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "weft/error.h"
#include "weft/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* kFolderVariable = "WEFT_RENDEZVOUS";
constexpr const char* kRankVariable = "WEFT_RANK";
// For a rank to finish a file after Ctrl-C, and for the true cause of a lost connection to show.
constexpr auto kGrace = 3s;

fs::path message_file(const Rendezvous& rendezvous) {
  return rendezvous.folder / concat("message-", rendezvous.rank);
}

Outcome outcome_of(const Rendezvous& rank, int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    return {Outcome::kFailed, concat("rank ", rank.rank, " died: ", strsignal(signal),
                                     signal == SIGKILL ? " (out of memory?)" : "")};
  }
  const int status = WEXITSTATUS(wait_status);
  const fs::path file = message_file(rank);
  if (!fs::exists(file)) {
    return {status == 0 ? 0 : Outcome::kFailed,
            concat("rank ", rank.rank, " ended with status ", status)};
  }
  return {status, concat("rank ", rank.rank, ": ", read_file(file))};
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

}  // namespace

Supervisor::Supervisor() {
  std::string name = fs::temp_directory_path() / "weft-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  folder_ = name;
}

Supervisor::~Supervisor() {
  for (const auto& [process, rank] : running_) {
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
  }
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Supervisor::start(int64_t rank, std::vector<std::string> arguments) {
  std::vector<std::string> environment = {concat(kFolderVariable, "=", folder_.string()),
                                          concat(kRankVariable, "=", rank)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    environment.emplace_back(*variable);
  }
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);
  const pid_t supervisor = getpid();
  const pid_t process = fork();
  if (process < 0) {
    throw std::system_error(errno, std::generic_category(), concat("cannot start rank ", rank));
  }
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == supervisor) {
      execve(program.c_str(), argv.data(), envp.data());
    }
    _exit(Outcome::kFailed);
  }
  running_[process] = rank;
}

std::vector<Outcome> Supervisor::reap() {
  std::vector<Outcome> failures;
  std::erase_if(running_, [&](const auto& entry) {
    int wait_status = 0;
    if (waitpid(entry.first, &wait_status, WNOHANG) == 0) {
      return false;
    }
    if (Outcome outcome = outcome_of({folder_, entry.second}, wait_status); outcome.status != 0) {
      failures.push_back(std::move(outcome));
    }
    return true;
  });
  return failures;
}

Outcome Supervisor::run(int64_t ranks, const std::vector<std::string>& arguments,
                        const std::function<bool()>& interrupted) {
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the ranks' statuses would be lost
  for (int64_t rank = 0; rank < ranks; ++rank) {
    start(rank, arguments);
  }
  Outcome result;
  auto deadline = std::chrono::steady_clock::time_point::max();
  while (!running_.empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(5ms);
    const std::vector<Outcome> failures = reap();
    if (interrupted() && result.status != Outcome::kInterrupted) {
      result = {Outcome::kInterrupted, "interrupted"};
      deadline = std::chrono::steady_clock::now() + kGrace;
      for (const auto& [process, rank] : running_) {
        kill(process, SIGTERM);
      }
    }
    for (const Outcome& failure : failures) {
      if (failure.status != Outcome::kPeerLost && result.status != Outcome::kInterrupted) {
        return failure;
      }
      if (result.status == 0) {
        result = {Outcome::kFailed, failure.message};
        deadline = std::chrono::steady_clock::now() + kGrace;
      }
    }
  }
  return result;
}

std::optional<Rendezvous> Supervisor::own_rendezvous() {
  const char* folder = std::getenv(kFolderVariable);
  const char* rank = std::getenv(kRankVariable);
  if (folder == nullptr || rank == nullptr) {
    return std::nullopt;
  }
  return Rendezvous{folder, std::stoll(rank)};
}

void Supervisor::leave_message(const Rendezvous& rendezvous, const std::string& message) {
  std::ofstream(message_file(rendezvous)) << message;
}

}  // namespace weft
