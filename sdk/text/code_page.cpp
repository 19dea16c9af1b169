#include "code_page.h"

namespace weft::cleaning {

CodePage::CodePage(const char* name) {
  for (char16_t value = 0; value < 256; ++value) {
    const auto byte = static_cast<char>(value);
    const Text decoded(&byte, 1, name);
    if (decoded.isEmpty() != 0) {
      check(U_MISSING_RESOURCE_ERROR);
    }
    const bool own = value >= 0x80 && decoded[0] != u'\uFFFD' && decoded[0] != kLostByte;
    characters_[value] = own ? decoded[0] : value;
    bytes_[characters_[value]] = byte;
  }
  bytes_[u'\uFFFD'] = kLostByte;
  // Tables of the IBM PC's page disagree on whether it has a mu or a micro sign.
  if (const auto mu = bytes_.find(u'μ'); mu != bytes_.end()) {
    bytes_.try_emplace(u'µ', mu->second);
  }
}

std::optional<std::string> CodePage::bytes(const Text& text) const {
  std::string encoded;
  for (int32_t i = 0; i < text.length(); ++i) {
    const auto found = bytes_.find(text[i]);
    if (found == bytes_.end()) {
      return std::nullopt;
    }
    encoded += found->second;
  }
  return encoded;
}

const CodePage& windows_1252() {
  static const CodePage page("windows-1252");
  return page;
}

}  // namespace weft::cleaning
