#pragma once

#include "framework/media/stored_picture.h"

namespace weft {

/// Where a logo is stored on a transparent ground of its own colour, only its alpha draws it. Lays
/// such a picture over white, or over black if that colour is light. Others keep their colours.
void add_backdrop_if_needed(StoredPicture& picture);

}  // namespace weft
