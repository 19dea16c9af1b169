#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::flux {

/// Black Forest Labs' names, and those of XLabs' adapters.
NameTable name_table(const Settings& config);

}  // namespace weft::flux
