#pragma once

#include <string>
#include <vector>

namespace weft::text {

struct TokenizerFiles;

struct UnigramFile {
  struct Piece {
    std::string text;
    double score = 0;
  };

  std::vector<Piece> pieces;  // by id
  std::string character_map;
};

/// Reads tokenizer.json, or spiece.model where there is none.
UnigramFile read_unigram_file(const TokenizerFiles& files);

}  // namespace weft::text
