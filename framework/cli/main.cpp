#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "framework/cli/commands.h"
#include "framework/cli/failure.h"
#include "framework/cli/interrupt.h"

namespace weft {
namespace {

/// An output that took the place of a closed standard stream would get the progress written into
/// it.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
}

Outcome dispatch(const std::vector<std::string>& arguments) {
  const std::optional<Options> options = parse_options(arguments);
  if (!options) {
    return {};
  }
  if (options->command == Command::plugins) {
    return plugins_command(*options);
  }
  catch_interrupts();
  std::signal(SIGXFSZ, SIG_IGN);  // a file above `ulimit -f` is an error like a full disk
  if (options->command == Command::decode) {
    return decode_command(*options);
  }
  return options->command == Command::run ? run_command(*options) : bench_command(*options);
}

Outcome execute(const std::vector<std::string>& arguments) {
  try {
    return dispatch(arguments);
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  weft::fill_closed_streams();
  const weft::Outcome outcome = weft::execute({argv, argv + argc});
  if (outcome.status != 0) {
    if (const auto rendezvous = weft::Supervisor::own_rendezvous()) {
      weft::Supervisor::leave_message(*rendezvous, outcome.message);
      std::_Exit(outcome.status);  // a backend's clean-up might wait for the other ranks
    }
    std::cerr << "weft: " << outcome.message << "\n";
  }
  return outcome.status;
}
