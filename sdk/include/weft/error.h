#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft {

/// Streams its arguments into one string.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// "a, b, c", for messages.
std::string comma_list(const auto& items) {
  std::string text;
  for (const auto& item : items) {
    text += concat(text.empty() ? "" : ", ", item);
  }
  return text;
}

/// The job or an input file is at fault. The message names the file and the key or tensor, what
/// was expected and what was found. Any other exception means that the run failed.
class InputError : public std::runtime_error {
 public:
  template <class... Parts>
  explicit InputError(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

/// What the user should know about a request that still runs: a key with no effect, a cut prompt.
using Warnings = std::vector<std::string>;

}  // namespace weft
