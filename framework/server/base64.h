#pragma once

#include <boost/beast/core/detail/base64.hpp>
#include <optional>
#include <string>

namespace weft {

inline void append_base64(std::string& text, std::string_view bytes) {
  namespace base64 = boost::beast::detail::base64;
  const size_t start = text.size();
  text.resize(start + base64::encoded_size(bytes.size()));
  base64::encode(text.data() + start, bytes.data(), bytes.size());
}

/// Nothing if the text is not base64.
inline std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const auto [written, read] =
      boost::beast::detail::base64::decode(bytes.data(), text.data(), text.size());
  bytes.resize(written);
  return text.find_first_not_of('=', read) == std::string::npos ? std::optional(bytes)
                                                                : std::nullopt;
}

}  // namespace weft
