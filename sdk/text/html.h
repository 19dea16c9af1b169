#pragma once

#include "rewriting.h"

namespace weft::cleaning {

/// Python's `html.unescape`: HTML5's character references, of which some need no semicolon.
Text unescape_references(const Text& text);

/// ftfy's more careful form: only references that a semicolon ends. A name may be in capitals.
Text unescape_whole_references(const Text& text);

}  // namespace weft::cleaning
