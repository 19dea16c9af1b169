#include "mojibake.h"

#include <unicode/ustring.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <vector>

#include "code_page.h"

namespace weft::cleaning {
namespace {

/// The likeliest first.
const std::vector<CodePage>& code_pages() {
  static const std::vector<CodePage> pages = [] {
    const auto names = {"ISO-8859-1",   "windows-1252", "windows-1251", "windows-1250",
                        "windows-1253", "windows-1254", "windows-1257", "ISO-8859-2",
                        "macintosh",    "IBM437"};
    return std::vector<CodePage>(names.begin(), names.end());
  }();
  return pages;
}

/// Sound text can be UTF-8 by accident, as "É”" is, so a repair needs one of these signs. They are
/// of the kinds that ftfy looks for, so that the two nearly always agree.
bool looks_garbled(const Text& text) {
  static const Pattern signs = [] {
    const Text capital = uR"([[\u00C0-\u017F&&\p{Lu}]--[Ò-ÖÙ-ÛÞ]])";
    const Text small = uR"([[\u00C0-\u017F&&\p{Ll}]--[ò-ûý-ÿı]])";
    const Text accented = u"[" + capital + small + u"]";
    const Text foreign = uR"([\p{Greek}\p{Cyrillic}&&\p{L}])";
    const Text stray = uR"([¤¦¨ª¬¯¸ºƒ\u02C6-\u02DC†‡‰⌐◊\uFFFD])";
    const Text figure = uR"([[\u00A1-\u00F7\u2200-\u2265&&[\p{Sc}\p{Sm}\p{No}]]µ€₧№])";
    const Text opening = u"[¡¿«‹‘“‚„•©]";
    const Text closing = u"[»›”®™]";
    const Text box = uR"([\u2500-\u2593])";
    const Text sign = u"[" + figure + opening + closing + u"§¶]";
    const Text visible = u"[" + accented + sign + stray + box + u"]";

    const std::vector<Text> alternatives = {
        uR"([\x80-\x9F])",
        // Signs that stand alone, and lines that touch only other lines.
        visible + stray,
        stray + visible,
        u"[A-Za-z]" + foreign + stray,
        u"[" + accented + sign + u"]" + box,
        box + u"[" + sign + uR"(\u00C0-\u017F])",
        // Letters where no word has them.
        u"[" + small + figure + closing + uR"([\p{Ll}&&)" + foreign + u"]]" + capital,
        u"[" + figure + closing + u"]" + small,
        u"[Œœ][^A-Za-z]",
        // Signs where no word has them.
        capital + u"[" + figure + u"§¶°]",
        small + u"[¢£¥€]",
        u"à[²¹¼½¾µ]",
        figure + opening,
        accented + u"[" + opening + closing + uR"(][\p{L}\p{N}€)" + opening + u"]",
        u"[a-z]" + capital + opening,
        // The first bytes of Latin, Greek, Cyrillic, Hebrew and Arabic letters in Windows-1252.
        u"[ÂÃÎÐ][" + sign + uR"(\xA0\xAD°·´–—ŠšŸž])",
        uR"((?:^|[a-z]\s?)[ÂÃ] |[.,?!]Â )",
        u"×[²³]",
        uR"((?:[ØÙ][\P{L}Šƒªº&&\P{ASCII}]){2})",
        // The same letters, and punctuation, in other pages.
        u"[ВГРСΒΓΞΟ][" + stray + opening + closing + u"¢£¥€°µ][ВГРСΒΓΞΟ]",
        u"вЂ|β€",
        uR"(√[†®™´¥±µø∂≠≤≥]|≈[°¢]|‚[Äâó][\u00A1-\u00FF†π])",
    };
    Text expression;
    for (const Text& alternative : alternatives) {
      expression += expression.isEmpty() != 0 ? alternative : u"|" + alternative;
    }
    return Pattern(expression);
  }();
  return signs.occurs_in(text);
}

/// Undoes what commonly befalls garbled text: no-break spaces, which are the byte A0, become plain
/// ones, and undefined bytes are lost.
std::string mend_sequences(std::string_view bytes) {
  constexpr std::string_view kCommonBeforeA0 = "\xC2\xC3\xC5\xCE\xD0\xD9\xE0\xE1\xE2\xE3\xF0";
  std::string mended;
  while (!bytes.empty()) {
    std::string sequence(bytes.substr(0, 1 + U8_COUNT_TRAIL_BYTES(bytes.front())));
    bytes.remove_prefix(sequence.size());
    // "à" is mostly a word, and white space that was collapsed has merged its two spaces.
    const bool ends_word = sequence == "\xC3 " && !bytes.starts_with(' ') &&
                           !bytes.starts_with("s ") && !bytes.starts_with("quel") &&
                           !bytes.starts_with("quilo");
    if (std::ranges::count(sequence, ' ') == 1 && kCommonBeforeA0.contains(sequence.front())) {
      std::ranges::replace(sequence, ' ', '\xA0');
    }
    const auto lost = std::ranges::count(sequence, CodePage::kLostByte);
    const auto trailing = std::ranges::count_if(sequence, [](char c) { return U8_IS_TRAIL(c); });
    mended += lost > 0 && lost + trailing + 1 >= std::ssize(sequence) ? "\uFFFD" : sequence;
    mended += ends_word ? " " : "";
  }
  return mended;
}

std::optional<Text> decode_utf8(const std::string& bytes) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, bytes.data(), static_cast<int32_t>(bytes.size()), &status);
  return status == U_INVALID_CHAR_FOUND ? std::nullopt : std::optional(Text::fromUTF8(bytes));
}

/// Nothing unless all of the text went through one page.
std::optional<Text> reread(const Text& text) {
  for (const CodePage& page : code_pages()) {
    if (const auto bytes = page.bytes(text)) {
      if (auto decoded = decode_utf8(mend_sequences(*bytes))) {
        return decoded;
      }
    }
  }
  return std::nullopt;
}

/// What the Windows and ISO pages show for a range of bytes, as a set in a pattern.
Text shown_for(int first, int last) {
  icu::UnicodeSet shown;
  std::for_each(code_pages().begin(), code_pages().end() - 2, [&](const CodePage& page) {
    for (int byte = first; byte <= last; ++byte) {
      shown.add(page.character(byte));
    }
  });
  Text pattern;
  return shown.toPattern(pattern, /*escapeUnprintable=*/1);
}

/// For a line that is sound in part.
Text reread_runs(const Text& line) {
  static const Pattern runs = [] {
    const Text trailing = shown_for(0x80, 0xBF);
    const Text next = u"[\\ " + trailing + u"]";
    // A run may follow a quote or a dash, but does not begin within a sequence.
    return Pattern(u"(?<![" + trailing + u"--[–—―‘’‚“”„•…]])(?:" + shown_for(0xC2, 0xDF) + next +
                   u"|" + shown_for(0xE0, 0xEF) + next + u"{2}|" + shown_for(0xF0, 0xF0) + next +
                   u"{3})+");
  }();
  return runs.replace(
      line, [](const Text& run) { return looks_garbled(run) ? reread(run).value_or(run) : run; });
}

}  // namespace

Text repair_mojibake(const Text& line) {
  static const Characters beyond_ascii(uR"([\P{ASCII}])");
  return until_settled(line, [](const Text& text) {
    if (!beyond_ascii.occur_in(text) || !looks_garbled(text)) {
      return text;
    }
    const auto whole = reread(text);
    return whole ? *whole : reread_runs(text);
  });
}

}  // namespace weft::cleaning
