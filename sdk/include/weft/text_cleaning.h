#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// What Python pipelines do to a prompt before its tokenizer, on UTF-8. Bytes that are not UTF-8
// become U+FFFD. Link weft::text for these.
namespace weft {

/// `ftfy.fix_text`, in linear time.
std::string repair_text(std::string_view text);
/// `html.unescape`.
std::string unescape_html(std::string_view text);
/// `unicodedata.normalize("NFC", text)`, in linear time.
std::string composed(std::string_view text);
/// `str.lower`.
std::string lower_case(std::string_view text);
/// `str.strip`.
std::string stripped(std::string_view text);

/// A regular expression in ICU's syntax, which is nearly Python's.
class TextPattern {
 public:
  explicit TextPattern(std::string_view expression);
  /// `re.sub`, with $1 for the first group.
  std::string replace(std::string_view text, std::string_view replacement) const;
  int64_t count(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace weft
