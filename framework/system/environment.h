#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace weft {

/// Its value, unless it is unset or empty.
inline std::optional<std::string> process_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

/// With the home folder in the place of a leading `~/`.
inline std::string with_home(const std::string& path) {
  return path.starts_with("~/") ? process_variable("HOME").value_or("~") + path.substr(1) : path;
}

}  // namespace weft
