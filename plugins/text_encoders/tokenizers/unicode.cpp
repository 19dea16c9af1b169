#include "unicode.h"

#include <unicode/brkiter.h>
#include <unicode/errorcode.h>
#include <unicode/locid.h>
#include <unicode/regex.h>
#include <unicode/utf8.h>

#include <stdexcept>

namespace weft::text {
namespace {

class Status : public icu::ErrorCode {
 protected:
  void handleFailure() const override {
    throw std::runtime_error(std::string("ICU failed: ") + errorName());
  }
};

icu::UnicodeString widen(std::string_view text) { return icu::UnicodeString::fromUTF8(text); }

std::string narrow(const icu::UnicodeString& text) {
  std::string utf8;
  text.toUTF8String(utf8);
  return utf8;
}

/// Lets ICU read UTF-8 where it lies, and report offsets in bytes.
icu::LocalUTextPointer in_place(std::string_view text, Status& status) {
  return icu::LocalUTextPointer(utext_openUTF8(nullptr, text.data(), std::ssize(text), status));
}

}  // namespace

std::string lower_each(std::string_view text) {
  std::string lowered;
  for (const std::string_view character : characters(text)) {
    widen(character).toLower(icu::Locale::getRoot()).toUTF8String(lowered);
  }
  return lowered;
}

std::string encode_utf8(char32_t code_point) {
  return narrow(icu::UnicodeString(static_cast<UChar32>(code_point)));
}

std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, 1 + U8_COUNT_TRAIL_BYTES(text.front())));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

std::vector<std::string_view> graphemes(std::string_view text) {
  Status status;
  const std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), status));
  const auto source = in_place(text, status);
  status.assertSuccess();
  breaks->setText(source.getAlias(), status);
  std::vector<std::string_view> parts;
  for (int32_t start = 0, end = breaks->next(); end != icu::BreakIterator::DONE;
       start = end, end = breaks->next()) {
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

Pattern::Pattern(std::string_view expression) {
  Status status;
  compiled_.reset(icu::RegexPattern::compile(widen(expression), 0, status));
  status.assertSuccess();
}

std::vector<std::string_view> Pattern::matches(std::string_view text) const {
  Status status;
  const auto source = in_place(text, status);
  const std::unique_ptr<icu::RegexMatcher> matcher(compiled_->matcher(status));
  status.assertSuccess();
  matcher->reset(source.getAlias());
  std::vector<std::string_view> found;
  while (matcher->find(status) != 0) {
    const int32_t start = matcher->start(status);
    found.push_back(text.substr(start, matcher->end(status) - start));
  }
  status.assertSuccess();
  return found;
}

}  // namespace weft::text
