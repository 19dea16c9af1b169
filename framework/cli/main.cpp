#include <c10/util/Exception.h>

#include <iostream>

#include "framework/cli/commands.h"
#include "framework/cli/interrupt.h"
#include "weft/error.h"

namespace weft {
namespace {

Outcome dispatch(const std::vector<std::string>& arguments) {
  const std::optional<Options> options = parse_options(arguments);
  if (!options) {
    return {};
  }
  if (options->command == Command::plugins) {
    return plugins_command(*options);
  }
  catch_interrupts();
  return options->command == Command::run ? run_command(*options) : bench_command(*options);
}

Outcome execute(const std::vector<std::string>& arguments) {
  try {
    return dispatch(arguments);
  } catch (const InputError& error) {
    return {Outcome::kBadInput, error.what()};
  } catch (const Interrupted& error) {
    return {Outcome::kInterrupted, error.what()};
  } catch (const PeerLost& error) {
    return {Outcome::kPeerLost, error.what()};
  } catch (const c10::Error& error) {
    return {Outcome::kFailed, error.what_without_backtrace()};
  } catch (const std::bad_alloc&) {
    return {Outcome::kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {Outcome::kFailed, error.what()};
  }
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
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
