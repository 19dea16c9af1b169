#include "t5_tokenizer.h"

#include <algorithm>

#include "tokenizer_files.h"

namespace weft::text {

constexpr std::string_view kWordStart = "▁";
constexpr double kUnknownPenalty = 10;

T5Tokenizer::T5Tokenizer(const std::filesystem::path& folder)
    : T5Tokenizer(TokenizerFiles(folder)) {}

T5Tokenizer::T5Tokenizer(const TokenizerFiles& files)
    : file_(read_unigram_file(files)),
      map_(file_.character_map),
      words_(R"(▁[^▁\p{White_Space}]*|[^▁\p{White_Space}]+)") {
  if (files.combined.empty()) {
    // spiece.model lacks the sentinels, which follow its pieces, counting down.
    for (int sentinel = std::min(files.config.value("extra_ids", 100), 1 << 16); sentinel-- > 0;) {
      file_.pieces.push_back({concat("<extra_id_", sentinel, ">")});
    }
  }
  read_added_tokens(files);
  ids_.reserve(file_.pieces.size());
  for (int64_t id = 0; id < std::ssize(file_.pieces); ++id) {
    const UnigramFile::Piece& piece = file_.pieces[id];
    ids_[piece.text] = id;
    longest_piece_ = std::max(longest_piece_, piece.text.size());
    unknown_score_ = std::min(unknown_score_, piece.score - kUnknownPenalty);
    if (piece.text.starts_with("<extra_id_")) {
      add_token(piece.text, id);
    }
  }

  unknown_ = add_special_token(files, "unk_token", "<unk>");
  set_frame({.start = std::nullopt,
             .end = add_special_token(files, "eos_token", "</s>"),
             .padding = add_special_token(files, "pad_token", "<pad>")});
}

int64_t T5Tokenizer::id_of(const std::string& token) const {
  if (!ids_.contains(token)) {
    throw std::out_of_range("the vocabulary lacks the token " + token);
  }
  return ids_.at(token);
}

void T5Tokenizer::append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const {
  for (const std::string_view word : words_.matches(normalized)) {
    append_word(std::string(word.starts_with(kWordStart) ? "" : kWordStart).append(word), ids);
  }
}

void T5Tokenizer::append_word(std::string_view word, std::vector<int64_t>& ids) const {
  struct Path {
    double score = 0;
    size_t last_length = 0;  // zero until a path is found
    int64_t last_id = 0;
  };
  std::vector<Path> best(word.size() + 1);  // by the byte at which they end

  size_t start = 0;
  const auto extend = [&](size_t length, int64_t id, double score) {
    Path& rival = best[start + length];
    if (rival.last_length == 0 || best[start].score + score > rival.score) {
      rival = {best[start].score + score, length, id};
    }
  };
  for (const std::string_view character : characters(word)) {
    const size_t reach = std::min(longest_piece_, word.size() - start);
    for (size_t length = character.size(); length <= reach; ++length) {
      if (const auto piece = ids_.find(word.substr(start, length)); piece != ids_.end()) {
        extend(length, piece->second, file_.pieces[piece->second].score);
      }
    }
    if (!ids_.contains(character)) {
      extend(character.size(), unknown_, unknown_score_);
    }
    start += character.size();
  }

  std::vector<int64_t> backwards;
  for (size_t end = word.size(); end > 0; end -= best[end].last_length) {
    const int64_t id = best[end].last_id;
    const bool continues_unknown = id == unknown_ && !backwards.empty() && backwards.back() == id;
    if (!continues_unknown) {
      backwards.push_back(id);
    }
  }
  ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
}

}  // namespace weft::text
