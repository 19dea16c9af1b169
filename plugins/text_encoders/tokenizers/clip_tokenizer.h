#pragma once

#include <filesystem>

#include "byte_pairs.h"
#include "subword_tokenizer.h"
#include "unicode.h"

namespace weft::text {

class ClipTokenizer : public SubwordTokenizer {
 public:
  explicit ClipTokenizer(const std::filesystem::path& folder);

 private:
  explicit ClipTokenizer(const TokenizerFiles& files);

  int64_t id_of(const std::string& token) const override { return pairs_.id_of(token); }
  std::string normalize(std::string_view text) const override;
  void append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const override;

  BytePairs pairs_;
  Pattern words_;
  Pattern marker_parts_;
  int64_t unknown_ = 0;
};

}  // namespace weft::text
