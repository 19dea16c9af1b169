#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::qwen_image {

/// Every program keeps diffusers' names. ComfyUI adds a marker.
NameTable name_table(const Settings& config);

}  // namespace weft::qwen_image
