#include "byte_pairs.h"

#include <queue>
#include <sstream>

#include "tokenizer_files.h"
#include "unicode.h"
#include "weft/files.h"

namespace weft::text {
namespace {

/// Printable Latin-1 bytes stand for themselves, and the others take the code points from 256 on.
std::array<std::string, 256> spell_bytes() {
  std::array<std::string, 256> spellings;
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    spellings[byte] = encode_utf8(printable ? byte : spare++);
  }
  return spellings;
}

}  // namespace

BytePairs::BytePairs(const TokenizerFiles& files, std::string word_end)
    : word_end_(std::move(word_end)), byte_spellings_(spell_bytes()) {
  if (files.combined.empty()) {
    read_json(files.folder / "vocab.json").get_to(vocabulary_);
    std::istringstream lines(read_file(files.folder / "merges.txt", kMostVocabularyMiB));
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("#version") && line.contains(' ')) {
        add_merge(line);
      }
    }
    // Nothing else shows a cut file. All tokens but the bytes and a few markers come from a merge.
    constexpr size_t kMostMarkers = 8;
    const size_t alphabets = word_end_.empty() ? 1 : 2;
    if (merges_.size() + alphabets * byte_spellings_.size() + kMostMarkers < vocabulary_.size()) {
      throw InputError((files.folder / "merges.txt").string(), ": truncated: ", merges_.size(),
                       " merges cannot make the ", vocabulary_.size(), " tokens of vocab.json");
    }
    return;
  }
  const nlohmann::json& model = files.combined.at("model");
  model.at("vocab").get_to(vocabulary_);
  for (const nlohmann::json& merge : model.at("merges")) {
    if (merge.is_string()) {
      add_merge(merge);
    } else {
      add_merge(merge.at(0), merge.at(1));
    }
  }
}

int64_t BytePairs::id_of(const std::string& token) const {
  const auto found = vocabulary_.find(token);
  if (found == vocabulary_.end()) {
    throw std::out_of_range("the vocabulary lacks the token " + token);
  }
  return found->second;
}

void BytePairs::add_merge(const std::string& left, const std::string& right) {
  const Merge merge{merges_.size(), id_of(left + right)};
  merges_[{id_of(left), id_of(right)}] = merge;
}

void BytePairs::add_merge(const std::string& line) {
  std::string left;
  std::string right;
  std::istringstream(line) >> left >> right;
  add_merge(left, right);
}

void BytePairs::apply_merges(std::vector<int64_t>& symbols) const {
  // A linked list and a queue keep a very long word from taking quadratic time.
  constexpr int64_t kMergedAway = -1;
  const int64_t count = std::ssize(symbols);
  std::vector<int64_t> next(count);
  std::vector<int64_t> previous(count);
  using Candidate = std::pair<size_t, int64_t>;  // rank, position
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;

  const auto merge_at = [&](int64_t left) -> const Merge* {
    if (left < 0 || next[left] == count) {
      return nullptr;
    }
    const auto found = merges_.find({symbols[left], symbols[next[left]]});
    return found == merges_.end() ? nullptr : &found->second;
  };
  const auto consider = [&](int64_t left) {
    if (const Merge* merge = merge_at(left)) {
      candidates.emplace(merge->rank, left);
    }
  };

  for (int64_t i = 0; i < count; ++i) {
    previous[i] = i - 1;
    next[i] = i + 1;
    consider(i);
  }
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) {
      continue;  // an earlier merge took one of its halves
    }
    symbols[left] = merge->id;
    symbols[next[left]] = kMergedAway;
    next[left] = next[next[left]];
    if (next[left] != count) {
      previous[next[left]] = left;
    }
    consider(previous[left]);
    consider(left);
  }
  std::erase(symbols, kMergedAway);
}

void BytePairs::append_word(std::string_view word, int64_t unknown,
                            std::vector<int64_t>& ids) const {
  std::vector<int64_t> symbols;
  for (size_t i = 0; i < word.size(); ++i) {
    const std::string& byte = byte_spellings_[static_cast<unsigned char>(word[i])];
    const auto found = vocabulary_.find(i + 1 == word.size() ? byte + word_end_ : byte);
    symbols.push_back(found == vocabulary_.end() ? unknown : found->second);
  }
  apply_merges(symbols);
  ids.insert(ids.end(), symbols.begin(), symbols.end());
}

}  // namespace weft::text
