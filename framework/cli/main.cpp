#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "framework/cli/command_line.h"
#include "framework/cli/commands.h"
#include "framework/dispatch/served_rank.h"
#include "framework/launch/interrupt.h"
#include "framework/session/failure.h"

namespace weft {
namespace {

/// An output that took a closed standard stream's number would get the progress written into it.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
}

/// Sets `crew` once the command is known to be one that ranks share.
Outcome dispatch(const std::vector<std::string>& arguments, std::unique_ptr<Crew>& crew) {
  const std::optional<Options> options = parse_options(arguments);
  if (!options) {
    return {};
  }
  if (options->command == Command::plugins) {
    return plugins_command(*options);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a file above `ulimit -f` is an error like a full disk
  if (options->command == Command::new_plugin) {
    return new_plugin_command(*options);
  }
  if (options->command == Command::serve) {
    return serve_command(*options);
  }
  if (options->command == Command::rank) {
    crew = Crew::of_this_process();
    return serve_as_rank(*options, *crew);
  }
  catch_interrupts();
  if (options->command == Command::decode || options->command == Command::plan) {
    // These take one process, however many a launcher has started.
    const auto command = options->command == Command::decode ? decode_command : plan_command;
    return Crew::of_this_process()->leads() ? command(*options, *crew) : Outcome();
  }
  crew = Crew::of_this_process();
  if (options->command == Command::calibrate) {
    return calibrate_command(*options, *crew);
  }
  if (options->command == Command::check) {
    return check_command(*options, *crew);
  }
  return options->command == Command::run ? run_command(*options, *crew)
                                          : bench_command(*options, *crew);
}

int execute(const std::vector<std::string>& arguments) {
  auto crew = std::make_unique<Crew>();
  try {
    const Outcome outcome = dispatch(arguments, crew);
    return crew->finish(outcome);
  } catch (const std::exception&) {
    return crew->finish(current_failure());
  }
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if reporting one fails
  weft::fill_closed_streams();
  return weft::execute({argv, argv + argc});
}
