#pragma once

#include "framework/session/options.h"

namespace weft {

/// Returns nothing once it has printed the help or the version. Throws an InputError on bad usage.
std::optional<Options> parse_options(const std::vector<std::string>& arguments);

}  // namespace weft
