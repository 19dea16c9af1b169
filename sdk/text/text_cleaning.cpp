#include "weft/text_cleaning.h"

#include <unicode/locid.h>

#include "code_page.h"
#include "html.h"
#include "mojibake.h"
#include "normal_forms.h"

namespace weft {
namespace {

using namespace cleaning;

std::string utf8_of(const Text& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

Text plain_characters(Text text) {
  static const Characters c1_controls(uR"([\x80-\x9F])");
  static const Characters ligatures(u"[ĲĳŉǄ-ǌǱ-ǳﬀ-ﬆ]");
  static const Characters other_widths(uR"([\u3000\uFF01-\uFFEF])");
  static const Characters single_quotes(uR"([\u02BC\u2018-\u201B])");
  static const Characters double_quotes(uR"([\u201C-\u201F])");
  static const Characters line_breaks(uR"([\r\u2028\u2029])");
  text = c1_controls.replace(text, [](UChar32 c) { return Text(windows_1252().character(c)); });
  text = ligatures.replace(text, split_ligature);
  text = other_widths.replace(text, [](UChar32 c) { return to_nfkc(Text(c)); });
  text = single_quotes.replace(text, u"'");
  text = double_quotes.replace(text, u"\"");
  return line_breaks.replace(text, u"\n");
}

Text without_controls(const Text& text) {
  static const Pattern terminal_escape(uR"(\e\[[\d;]*[A-Za-z])");
  static const Characters controls(
      uR"([[\x00-\x1F\x7F\u206A-\u206F\uFEFF\uFFF9-\uFFFC]-[\t\n\f\r]])");
  if (!controls.occur_in(text)) {
    return text;
  }
  return controls.replace(terminal_escape.replace(text, [](const Text&) { return Text(); }), u"");
}

/// What `ftfy.fix_text` does by default. Each line is judged alone.
Text repair(const Text& text) {
  Text repaired;
  bool markup = false;  // from the first tag on, references are taken to be meant
  for (int32_t start = 0; start < text.length();) {
    const int32_t newline = text.indexOf(u'\n', start);
    const Text line(text, start, newline < 0 ? text.length() : newline + 1 - start);
    start += line.length();
    markup = markup || line.indexOf(u'<') >= 0;
    repaired += until_settled(line, [&](const Text& current) {
      const Text decoded = repair_mojibake(markup ? current : unescape_whole_references(current));
      return to_nfc(without_controls(plain_characters(decoded)));
    });
  }
  return repaired;
}

}  // namespace

std::string repair_text(std::string_view text) { return utf8_of(repair(Text::fromUTF8(text))); }

std::string unescape_html(std::string_view text) {
  return utf8_of(unescape_references(Text::fromUTF8(text)));
}

std::string composed(std::string_view text) { return utf8_of(to_nfc(Text::fromUTF8(text))); }

std::string lower_case(std::string_view text) {
  return utf8_of(Text::fromUTF8(text).toLower(icu::Locale::getRoot()));
}

std::string stripped(std::string_view text) { return utf8_of(Text::fromUTF8(text).trim()); }

struct TextPattern::Compiled : Pattern {
  using Pattern::Pattern;
};

TextPattern::TextPattern(std::string_view expression)
    : compiled_(std::make_shared<Compiled>(Text::fromUTF8(expression))) {}

std::string TextPattern::replace(std::string_view text, std::string_view replacement) const {
  const Text whole = Text::fromUTF8(text);
  UErrorCode status = U_ZERO_ERROR;
  const Text replaced = compiled_->matcher(whole)->replaceAll(Text::fromUTF8(replacement), status);
  check(status);
  return utf8_of(replaced);
}

int64_t TextPattern::count(std::string_view text) const {
  const Text whole = Text::fromUTF8(text);
  int64_t found = 0;
  for (const auto matcher = compiled_->matcher(whole); matcher->find() != 0;) {
    ++found;
  }
  return found;
}

}  // namespace weft
