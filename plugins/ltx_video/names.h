#pragma once

#include "weft/names.h"
#include "weft/settings.h"

namespace weft::ltx_video {

// Lightricks' names. The upsampler's are the same as diffusers'.
NameTable transformer_names(const Settings& config);
NameTable autoencoder_names(const Settings& config);

}  // namespace weft::ltx_video
