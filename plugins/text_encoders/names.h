#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::text {

NameTable clip_names(const Settings& config);
NameTable clip_vision_names(const Settings& config);
NameTable t5_names(const Settings& config);
NameTable umt5_names(const Settings& config);
NameTable qwen2_names(const Settings& config);

}  // namespace weft::text
