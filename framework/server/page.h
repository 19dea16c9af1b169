#pragma once

#include <optional>

#include "framework/server/http.h"

namespace weft {

/// The page, its script or its style sheet, by path. They are compiled into the program.
std::optional<Response> page_part(const std::string& path);

}  // namespace weft
