#include "framework/session/failure.h"

#include <c10/util/Exception.h>

#include "framework/launch/interrupt.h"
#include "framework/parallel/group.h"
#include "weft/error.h"

namespace weft {
namespace {

/// LibTorch tells of a failed allocation on the host as of a failed assertion.
std::string message_of(const c10::Error& error) {
  std::string message = error.what_without_backtrace();
  const size_t request = message.find("you tried to allocate ");
  if (request == std::string::npos) {
    return message;
  }
  const size_t size = message.find_first_of("0123456789", request);
  return concat("out of memory: ", message.substr(size, message.find('.', size) - size),
                " could not be allocated");
}

}  // namespace

Outcome current_failure() {
  try {
    throw;
  } catch (const Failure& error) {
    return {error.status, error.what()};
  } catch (const InputError& error) {
    return {Outcome::kBadInput, error.what()};
  } catch (const Interrupted& error) {
    return {Outcome::kInterrupted, error.what()};
  } catch (const PeerLost& error) {
    return {Outcome::kPeerLost, error.what()};
  } catch (const c10::Error& error) {
    return {Outcome::kFailed, message_of(error)};
  } catch (const std::bad_alloc&) {
    return {Outcome::kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {Outcome::kFailed, error.what()};
  }
}

}  // namespace weft
