#pragma once

#include "framework/launch/crew.h"
#include "framework/session/options.h"

namespace weft {

/// The life of a rank that a dispatcher started: it loads the model, and makes what it is sent
/// through its standard input until that closes.
Outcome serve_as_rank(const Options& options, Crew& crew);

}  // namespace weft
