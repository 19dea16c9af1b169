#include "character_map.h"

#include <cstring>
#include <stdexcept>

#include "unicode.h"

namespace weft::text {
namespace {

// The fields of a unit of the double array.
constexpr uint32_t kLeafBit = 1U << 31;
uint32_t label(uint32_t unit) { return unit & (kLeafBit | 0xFFU); }
bool ends_a_key(uint32_t unit) { return (unit & 0x100U) != 0; }
uint32_t children_offset(uint32_t unit) { return (unit >> 10) << ((unit & 0x200U) != 0 ? 8 : 0); }

}  // namespace

CharacterMap::CharacterMap(std::string_view compiled) {
  if (compiled.empty()) {
    return;
  }
  uint32_t trie_bytes = 0;
  std::memcpy(&trie_bytes, compiled.data(), std::min(compiled.size(), sizeof trie_bytes));
  if (compiled.size() < sizeof trie_bytes + trie_bytes) {
    throw std::length_error("its character map is truncated");
  }
  compiled.remove_prefix(sizeof trie_bytes);
  trie_.resize(trie_bytes / sizeof(uint32_t));
  std::memcpy(trie_.data(), compiled.data(), trie_.size() * sizeof(uint32_t));
  replacements_ = compiled.substr(trie_bytes);
}

std::optional<std::string_view> CharacterMap::lookup(std::string_view text) const {
  size_t node = trie_.empty() ? 0 : children_offset(trie_[0]);
  for (const unsigned char byte : text) {
    node ^= byte;
    if (byte == 0 || node >= trie_.size() || label(trie_[node]) != byte) {
      break;
    }
    const uint32_t unit = trie_[node];
    node ^= children_offset(unit);
    if (ends_a_key(unit)) {
      return &replacements_.at(trie_.at(node) & ~kLeafBit);
    }
  }
  return std::nullopt;
}

std::string CharacterMap::apply(std::string_view text) const {
  // The reference replaces a short grapheme whole, even where only its start is in the map.
  constexpr size_t kShort = 6;
  std::string mapped;
  for (const std::string_view grapheme : graphemes(text)) {
    if (const auto whole = grapheme.size() < kShort ? lookup(grapheme) : std::nullopt) {
      mapped += *whole;
      continue;
    }
    for (const std::string_view character : characters(grapheme)) {
      mapped += lookup(character).value_or(character);
    }
  }
  return mapped;
}

}  // namespace weft::text
