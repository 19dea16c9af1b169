#include "framework/cli/failure.h"

#include <c10/util/Exception.h>

#include "framework/cli/interrupt.h"
#include "weft/error.h"

namespace weft {

Outcome current_failure() {
  try {
    throw;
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

}  // namespace weft
