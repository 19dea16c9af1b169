#pragma once

#include <unicode/uversion.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

U_NAMESPACE_BEGIN
class RegexPattern;
U_NAMESPACE_END

// What tokenizers need of Unicode, on ICU. All text is UTF-8.
namespace weft::text {

/// Lowers each character without regard to its neighbours, so a final sigma stays a sigma.
std::string lower_each(std::string_view text);
std::string encode_utf8(char32_t code_point);

// The results are views of `text`.
std::vector<std::string_view> characters(std::string_view text);
std::vector<std::string_view> graphemes(std::string_view text);

class Pattern {
 public:
  explicit Pattern(std::string_view expression);
  std::vector<std::string_view> matches(std::string_view text) const;

 private:
  std::shared_ptr<const icu::RegexPattern> compiled_;
};

}  // namespace weft::text
