#include "normal_forms.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <map>

namespace weft::cleaning {
namespace {

const icu::Normalizer2& normalizer(const char* name) {
  UErrorCode status = U_ZERO_ERROR;
  const auto* found = icu::Normalizer2::getInstance(nullptr, name, UNORM2_COMPOSE, status);
  check(status);
  return *found;
}

Text normalize(const icu::Normalizer2& form, const Text& text) {
  UErrorCode status = U_ZERO_ERROR;
  Text normal = form.normalize(text, status);
  check(status);
  return normal;
}

/// ICU orders accents by insertion, which is quadratic unless they are in order already.
Text sort_accents(const Text& accents) {
  const icu::Normalizer2& nfc = normalizer("nfc");
  std::map<uint8_t, Text> by_class;
  for (int32_t i = 0; i < accents.length(); i = accents.moveIndex32(i, 1)) {
    Text parts(accents.char32At(i));
    nfc.getDecomposition(accents.char32At(i), parts);
    for (int32_t j = 0; j < parts.length(); j = parts.moveIndex32(j, 1)) {
      by_class[u_getCombiningClass(parts.char32At(j))] += parts.char32At(j);
    }
  }
  Text sorted;
  for (const auto& [combining_class, alike] : by_class) {
    sorted += alike;
  }
  return sorted;
}

}  // namespace

Text to_nfc(const Text& text) {
  constexpr int32_t kShort = 64;
  static const Pattern stack(uR"([\P{lccc=0}]{2}[\P{lccc=0}]*)");
  return normalize(normalizer("nfc"),
                   text.length() < kShort ? text : stack.replace(text, sort_accents));
}

Text to_nfkc(const Text& text) { return normalize(normalizer("nfkc"), text); }

Text split_ligature(UChar32 ligature) {
  Text letters(ligature);
  normalizer("nfkc").getRawDecomposition(ligature, letters);
  return letters;
}

}  // namespace weft::cleaning
