#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "rewriting.h"

namespace weft::cleaning {

/// An encoding of one byte a character that extends ASCII. A byte that it leaves undefined stands
/// for what it does in Latin-1, as in browsers.
class CodePage {
 public:
  /// What `bytes` gives for U+FFFD, the trace of a byte that a stricter reader gave up on.
  static constexpr char kLostByte = '\x1A';

  /// By ICU's name for it.
  explicit CodePage(const char* name);

  UChar32 character(int byte) const { return characters_.at(byte); }
  /// Nothing if the page lacks one of the characters.
  std::optional<std::string> bytes(const Text& text) const;

 private:
  std::array<char16_t, 256> characters_{};
  std::unordered_map<char16_t, char> bytes_;
};

const CodePage& windows_1252();

}  // namespace weft::cleaning
