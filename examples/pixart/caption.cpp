#include "caption.h"

#include <weft/text_cleaning.h>

#include <charconv>
#include <vector>

namespace pixart {
namespace {

struct Rule {
  Rule(std::string_view expression, const char* replacement = "")
      : pattern(expression), replacement(replacement) {}

  weft::TextPattern pattern;
  const char* replacement;
};
using Rules = std::vector<Rule>;

std::string rewritten(std::string text, const Rules& rules) {
  for (const Rule& rule : rules) {
    text = rule.pattern.replace(text, rule.replacement);
  }
  return text;
}

std::string url_decoded(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char code = 0;
    if (text[i] == '%' &&
        std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin() == 2) {
      bytes += static_cast<char>(code);
      i += 2;
    } else {
      bytes += text[i] == '+' ? ' ' : text[i];
    }
  }
  return bytes;
}

std::string link_after(const std::string& scheme) {
  return R"(\b(?:)" + scheme +
         R"(:(?:/{1,3}|[a-zA-Z0-9%])|[a-zA-Z0-9.\-]+\.(?:com|co|ru|net|org|edu|gov|it)[\w/\-]*\b/?(?!@)))";
}

std::string cleaned_once(std::string_view caption) {
  static const std::string extension = "(?:png|jpg|jpeg|bmp|webp|eps|pdf|apk|mp4)";
  static const Rules markup = {{"<person>", "person"},
                               {link_after("https?")},
                               {link_after("www")},
                               {R"((?s)<!--.*?-->|<(script|style)\b.*?</\1>|</?[a-z][^>]*>)"}};
  static const Rules signs = {
      {R"(@\w+\b)"},
      {R"([\u31c0-\u9fff])"},
      {R"([\-\u058a\u05be\u1400\u1806\u2010-\u2015\u2e17\u2e1a\u2e3a\u2e3b\u2e40\u301c\u3030\u30a0)"
       R"(\ufe31\ufe32\ufe58\ufe63\uff0d]+)",
       "-"},
      {"[`´«»“”¨]", "\""},
      {"[‘’]", "'"},
      {"&quot;?"},
      {"&amp"},
      {R"((?:\d{1,3}\.){3}\d{1,3})", " "},
      {R"(\d:\d\d\s+$)"},
      {R"(\\n)", " "},
      {R"(#\d{1,3}\b)"},
      {R"(#\d{5,}\b)"},
      {R"(\b\d{6,}\b)"},
      {R"(\S+\.)" + extension},
      {R"(["']{2,})", "\""},
      {R"(\.{2,})", " "},
      {R"([#®•©™\&@·º½¾¿¡§~()\[\]\{\}|\\/*]+)", " "},
      {R"(\s+\.\s+)", " "}};
  static const weft::TextPattern joiner(R"([\-_])");
  static const Rules words = {{R"(\b[a-zA-Z]{1,3}\d{3,15}\b)"},
                              {R"(\b[a-zA-Z]+\d+[a-zA-Z]+\b)"},
                              {R"(\b\d+[a-zA-Z]+\d+\b)"},
                              {R"((?:worldwide\s+)?(?:free\s+)?shipping)"},
                              {R"((?:free\s)?download(?:\sfree)?)"},
                              {R"(\bclick\s(?:for|on)\s\w+)"},
                              {R"(\b)" + extension + R"((?:\simages?)?)"},
                              {R"(\bpage\s+\d+\b)"},
                              {R"(\b\d*(?:[a-zA-Z]+\d+){2}[a-zA-Z\d]*\b)", " "},
                              {R"(\b\d+\.?\d*[xх×]\d+\.?\d*\b)"},
                              {R"(\b\s+:\s+)", ": "},
                              {R"((\D[,./])\b)", "$1 "},
                              {R"(\s+)", " "},
                              {R"((?s)^["'](.+)["']$)", "$1"},
                              {R"(^['_,\-:;])"},
                              {R"(['_,\-:+]$)"},
                              {R"(^\.\S+$)"}};

  std::string text = rewritten(weft::lower_case(weft::stripped(url_decoded(caption))), markup);
  text = rewritten(weft::unescape_html(text), signs);
  if (joiner.count(text) > 3) {  // a file's name, rather than words with hyphens
    text = joiner.replace(text, " ");
  }
  return weft::stripped(
      rewritten(weft::unescape_html(weft::unescape_html(weft::repair_text(text))), words));
}

}  // namespace

std::string clean_caption(std::string_view text) { return cleaned_once(cleaned_once(text)); }

}  // namespace pixart
