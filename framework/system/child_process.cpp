#include "framework/system/child_process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include <cstring>
#include <utility>

#include "weft/error.h"
#include "weft/files.h"

namespace weft {

Descriptor memory_file() { return Descriptor(memfd_create("weft", MFD_CLOEXEC)); }

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return ends;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

void keep_statuses_of_children() {
  struct sigaction present{};
  if (sigaction(SIGCHLD, nullptr, &present) == 0 && present.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
}

ChildProcess::ChildProcess(std::vector<std::string> arguments,
                           const std::vector<const Descriptor*>& files)
    : name_(arguments.front()) {
  // A socket, because a write to a pipe that has lost its reader raises SIGPIPE.
  const std::array ends = socket_pair();
  input_.emplace(ends[0]);
  const Descriptor far_end(ends[1]);
  const std::vector<char*> argv = null_terminated(arguments);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, far_end.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.number(), STDERR_FILENO);
  for (const Descriptor* file : files) {
    posix_spawn_file_actions_adddup2(&actions, file->number(), file->number());  // stays open
  }
  // In a group of its own it does not hear Ctrl-C, which is this process's to act on.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  keep_statuses_of_children();
  const int cause = posix_spawnp(&process_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) {
    throw std::runtime_error(cause == ENOENT
                                 ? concat(name_, " is not on PATH; install it")
                                 : concat(name_, " cannot be started: ", std::strerror(cause)));
  }
}

ChildProcess::~ChildProcess() {
  if (process_ != 0) {
    kill(-process_, SIGKILL);
    wait();
  }
}

void ChildProcess::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(input_->number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) {
      throw failure(wait());
    }
    bytes.remove_prefix(sent);
  }
}

void ChildProcess::finish() {
  if (const int status = wait(); status != 0) {
    throw failure(status);
  }
}

int ChildProcess::wait() {
  input_.reset();
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  return status;
}

ChildFailed ChildProcess::failure(int status) const {
  constexpr size_t kLongestExcerpt = 500;
  std::string words = boost::trim_copy(read_file(log_.path()));
  words.erase(0, words.size() - std::min(words.size(), kLongestExcerpt));
  boost::replace_all(words, "\n", "; ");
  return ChildFailed(concat(name_,
                            WIFSIGNALED(status)
                                ? concat(" died: ", strsignal(WTERMSIG(status)))
                                : concat(" ended with status ", WEXITSTATUS(status)),
                            words.empty() ? "" : ": ", words));
}

}  // namespace weft
