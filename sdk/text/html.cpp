#include "html.h"

#include <gumbo.h>
#include <unicode/locid.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <optional>
#include <string>

#include "code_page.h"

namespace weft::cleaning {
namespace {

const GumboNode& last_child(const GumboNode& element) {
  const GumboVector& children = element.v.element.children;
  return *static_cast<const GumboNode*>(children.data[children.length - 1]);
}

/// Decodes the longest name at the start of "&name" or "&name;". Gumbo has HTML5's table of names,
/// and shows it only through its parser.
Text decode_name(const Text& reference) {
  std::string document = "x";  // or else white space would not begin the body
  reference.toUTF8String(document);
  GumboOutput* output = gumbo_parse(document.c_str());
  Text decoded = Text::fromUTF8(last_child(last_child(*output->root)).v.text.text + 1);
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return decoded;
}

/// Nothing unless all of "&name;" is one name.
std::optional<Text> decode_whole_name(const Text& reference) {
  const Text decoded = decode_name(reference);
  const bool has_rest = decoded.length() > 1 && decoded.endsWith(u";", 1) != 0;
  return has_rest ? std::nullopt : std::optional(decoded);
}

/// Decodes "&#65" or "&#x41". Unlike a browser, Python drops controls and non-characters.
Text decode_number(const Text& reference) {
  const bool hex = u_tolower(reference[2]) == u'x';
  const int8_t radix = hex ? 16 : 10;
  UChar32 number = 0;
  for (int32_t i = hex ? 3 : 2; i < reference.length() && reference[i] != u';'; ++i) {
    number = std::min(number * radix + u_digit(reference[i], radix), UCHAR_MAX_VALUE + 1);
  }
  if (number == 0 || number > UCHAR_MAX_VALUE || U_IS_SURROGATE(number)) {
    return u"\uFFFD";
  }
  static const Characters dropped(uR"([[\x01-\x1F\x7F\p{Noncharacter_Code_Point}]-[\t\n\f\r]])");
  return dropped.replace(Text(number < 256 ? windows_1252().character(number) : number), u"");
}

}  // namespace

Text unescape_references(const Text& text) {
  static const Pattern references(u"&(?:#[0-9]+|#[Xx][0-9A-Fa-f]+|[0-9A-Za-z]{2,32});?");
  return references.replace(text, [](const Text& reference) {
    return reference[1] == u'#' ? decode_number(reference) : decode_name(reference);
  });
}

Text unescape_whole_references(const Text& text) {
  static const Pattern references(u"&#?[0-9A-Za-z]{1,24};");
  if (text.indexOf(u'&') < 0) {
    return text;
  }
  return references.replace(text, [](const Text& reference) {
    if (reference[1] == u'#') {
      const Text decoded = unescape_references(reference);
      return decoded.indexOf(u';') < 0 ? decoded : reference;
    }
    if (const auto decoded = decode_whole_name(reference)) {
      return *decoded;
    }
    const icu::Locale& root = icu::Locale::getRoot();
    if (Text(reference).toUpper(root) == reference && decode_name(reference) == reference) {
      if (auto decoded = decode_whole_name(Text(reference).toLower(root))) {
        return decoded->toUpper(root);
      }
    }
    return reference;
  });
}

}  // namespace weft::cleaning
