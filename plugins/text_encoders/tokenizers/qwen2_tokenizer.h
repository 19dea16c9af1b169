#pragma once

#include <filesystem>

#include "byte_pairs.h"
#include "subword_tokenizer.h"
#include "unicode.h"
#include "weft/text_cleaning.h"

namespace weft::text {

/// Adds no start or end token: a prompt's template spells out its markers.
class Qwen2Tokenizer : public SubwordTokenizer {
 public:
  explicit Qwen2Tokenizer(const std::filesystem::path& folder);

 private:
  explicit Qwen2Tokenizer(const TokenizerFiles& files);

  int64_t id_of(const std::string& token) const override { return pairs_.id_of(token); }
  std::string normalize(std::string_view text) const override { return composed(text); }
  void append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const override;

  BytePairs pairs_;
  Pattern words_;
  int64_t unknown_ = 0;
};

}  // namespace weft::text
