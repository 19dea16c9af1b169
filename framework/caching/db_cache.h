#pragma once

#include "weft/registrar.h"

namespace weft {

/// DBCache: skips the middle blocks while the first ones do much as they did in the last computed
/// step, or where a mask says so. What the middle added then, or its extrapolation, stands in.
void register_db_cache(Registrar& registrar);

}  // namespace weft
