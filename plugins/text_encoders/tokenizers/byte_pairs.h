#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace weft::text {

struct TokenizerFiles;

/// Byte-level byte-pair encoding, from tokenizer.json or from vocab.json and merges.txt.
class BytePairs {
 public:
  /// `word_end` is appended to a word's last byte.
  BytePairs(const TokenizerFiles& files, std::string word_end);

  /// Throws if the vocabulary lacks the token.
  int64_t id_of(const std::string& token) const;
  /// A byte that the vocabulary lacks becomes `unknown`.
  void append_word(std::string_view word, int64_t unknown, std::vector<int64_t>& ids) const;

 private:
  struct Merge {
    size_t rank;
    int64_t id;
  };

  void add_merge(const std::string& left, const std::string& right);
  void add_merge(const std::string& line);
  void apply_merges(std::vector<int64_t>& symbols) const;

  std::string word_end_;
  std::array<std::string, 256> byte_spellings_;
  std::unordered_map<std::string, int64_t> vocabulary_;
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace weft::text
