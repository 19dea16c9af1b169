#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::wan {

/// The publisher's names, for every variant of the transformer.
NameTable name_table(const Settings& config);

}  // namespace weft::wan
