#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::text {

/// SentencePiece's precompiled normaliser, applied as Hugging Face's tokenizers apply it.
class CharacterMap {
 public:
  /// An empty map changes nothing.
  explicit CharacterMap(std::string_view compiled);
  std::string apply(std::string_view text) const;

 private:
  /// The replacement for the shortest start of `text` that has one.
  std::optional<std::string_view> lookup(std::string_view text) const;

  std::vector<uint32_t> trie_;  // a double array
  std::string replacements_;    // each ends in a zero byte
};

}  // namespace weft::text
