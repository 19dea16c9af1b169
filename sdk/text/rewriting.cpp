#include "rewriting.h"

#include <stdexcept>
#include <string>

namespace weft::cleaning {

void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) {
    throw std::runtime_error(std::string("ICU failed: ") + u_errorName(status));
  }
}

Characters::Characters(const Text& expression) {
  UErrorCode status = U_ZERO_ERROR;
  set_.applyPattern(expression, status).freeze();
  check(status);
}

Text Characters::replace(const Text& text, const std::function<Text(UChar32)>& replacement) const {
  Text result;
  for (int32_t start = 0; start < text.length();) {
    const int32_t found = set_.span(text, start, USET_SPAN_NOT_CONTAINED);
    result.append(text, start, found - start);
    if (found < text.length()) {
      result += replacement(text.char32At(found));
    }
    start = text.moveIndex32(found, 1);
  }
  return result;
}

Text Characters::replace(const Text& text, const char16_t* replacement) const {
  return replace(text, [&](UChar32) { return Text(replacement); });
}

Pattern::Pattern(const Text& expression) {
  UErrorCode status = U_ZERO_ERROR;
  compiled_.reset(icu::RegexPattern::compile(expression, 0, status));
  check(status);
}

std::unique_ptr<icu::RegexMatcher> Pattern::matcher(const Text& text) const {
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::RegexMatcher> made(compiled_->matcher(text, status));
  check(status);
  made->setStackLimit(0, status);  // a match may be as long as the text
  return made;
}

bool Pattern::occurs_in(const Text& text) const {
  UErrorCode status = U_ZERO_ERROR;
  const bool found = matcher(text)->find(status) != 0;
  check(status);
  return found;
}

Text Pattern::replace(const Text& text, const std::function<Text(const Text&)>& replacement) const {
  UErrorCode status = U_ZERO_ERROR;
  Text result;
  int32_t copied = 0;
  for (const auto match = matcher(text); match->find(status) != 0; copied = match->end(status)) {
    result.append(text, copied, match->start(status) - copied);
    result += replacement(match->group(status));
  }
  check(status);
  return result.append(text, copied, text.length() - copied);
}

Text until_settled(Text text, const std::function<Text(const Text&)>& step) {
  constexpr int kMostLayers = 16;
  for (int layer = 0; layer < kMostLayers; ++layer) {
    Text next = step(text);
    if (next == text) {
      break;
    }
    text = std::move(next);
  }
  return text;
}

}  // namespace weft::cleaning
