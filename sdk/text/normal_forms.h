#pragma once

#include "rewriting.h"

namespace weft::cleaning {

/// In linear time, however many accents are stacked.
Text to_nfc(const Text& text);
Text to_nfkc(const Text& text);
/// The letters of a ligature, each left as it is: a long s stays long.
Text split_ligature(UChar32 ligature);

}  // namespace weft::cleaning
