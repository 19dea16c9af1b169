#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <vector>

#include "framework/system/descriptor.h"

namespace weft {

/// A file in memory, with no name.
Descriptor memory_file();

/// The two ends of a new connection, for the caller to own.
std::array<int, 2> socket_pair();

/// As the system takes arguments and variables. It points into `strings`.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

/// With SIGCHLD ignored, they would be lost. A handler that the program has set stays.
void keep_statuses_of_children();

class ChildFailed : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// A program from PATH that is fed through its standard input. It is started without a shell, and
/// does not outlive this object. If it fails, the error has its last words.
class ChildProcess {
 public:
  /// The program can open each of `files` by its path().
  ChildProcess(std::vector<std::string> arguments, const std::vector<const Descriptor*>& files);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  void write(std::string_view bytes);
  /// Ends the input, and waits for the program to succeed.
  void finish();

 private:
  /// Returns the status as waitpid gives it.
  int wait();
  ChildFailed failure(int status) const;

  std::string name_;
  Descriptor log_ = memory_file();
  std::optional<Descriptor> input_;
  pid_t process_ = 0;
};

}  // namespace weft
