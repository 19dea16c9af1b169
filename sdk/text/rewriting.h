#pragma once

#include <unicode/regex.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>

#include <functional>
#include <memory>

// Searching and replacing, on ICU.
namespace weft::cleaning {

using Text = icu::UnicodeString;

/// Throws if ICU reported a failure.
void check(UErrorCode status);

class Characters {
 public:
  /// From a set in ICU's notation: "[a-z\p{Sc}]".
  explicit Characters(const Text& expression);
  bool occur_in(const Text& text) const { return set_.containsSome(text) != 0; }
  Text replace(const Text& text, const std::function<Text(UChar32)>& replacement) const;
  Text replace(const Text& text, const char16_t* replacement) const;

 private:
  icu::UnicodeSet set_;
};

class Pattern {
 public:
  explicit Pattern(const Text& expression);
  bool occurs_in(const Text& text) const;
  Text replace(const Text& text, const std::function<Text(const Text&)>& replacement) const;
  /// The text outlives it.
  std::unique_ptr<icu::RegexMatcher> matcher(const Text& text) const;

 private:
  std::unique_ptr<const icu::RegexPattern> compiled_;
};

/// Applies `step` until it changes nothing, since one repair can uncover the need for another.
/// It gives up on damage more than 16 layers deep, which could otherwise take quadratic time.
Text until_settled(Text text, const std::function<Text(const Text&)>& step);

}  // namespace weft::cleaning
