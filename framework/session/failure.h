#pragma once

#include "framework/launch/outcome.h"

namespace weft {

/// The status and the message for the exception that is being handled.
Outcome current_failure();

}  // namespace weft
