#pragma once

#include <filesystem>
#include <unordered_map>

#include "character_map.h"
#include "subword_tokenizer.h"
#include "unicode.h"
#include "unigram_file.h"

namespace weft::text {

class T5Tokenizer : public SubwordTokenizer {
 public:
  explicit T5Tokenizer(const std::filesystem::path& folder);
  T5Tokenizer(const T5Tokenizer&) = delete;  // ids_ points into file_
  T5Tokenizer& operator=(const T5Tokenizer&) = delete;

 private:
  explicit T5Tokenizer(const TokenizerFiles& files);

  int64_t id_of(const std::string& token) const override;
  std::string normalize(std::string_view text) const override { return map_.apply(text); }
  void append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const override;
  /// Appends the division of a word into pieces that has the highest score.
  void append_word(std::string_view word, std::vector<int64_t>& ids) const;

  UnigramFile file_;
  CharacterMap map_;
  Pattern words_;
  std::unordered_map<std::string_view, int64_t> ids_;
  size_t longest_piece_ = 0;
  int64_t unknown_ = 0;
  double unknown_score_ = 0;
};

}  // namespace weft::text
