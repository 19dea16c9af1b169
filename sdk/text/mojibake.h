#pragma once

#include "rewriting.h"

namespace weft::cleaning {

/// Restores UTF-8 that was read in a one-byte code page: "cafÃ©" to "café". Text is changed only
/// if it has neighbouring characters that writing does not produce, and its bytes are UTF-8.
Text repair_mojibake(const Text& line);

}  // namespace weft::cleaning
