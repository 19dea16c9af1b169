#pragma once

#include <charconv>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace weft {

/// Nothing unless all of the text is one.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// "512.0 MiB", "7.5 GiB".
std::string size_text(double bytes);
/// "420 ms", "17 s" or "3 min 05 s".
std::string duration_text(double seconds);
/// On one line. Text that is not UTF-8 is repaired.
std::string json_text(const nlohmann::json& value);

}  // namespace weft
