#include "clip_tokenizer.h"

#include "tokenizer_files.h"
#include "weft/text_cleaning.h"

namespace weft::text {

ClipTokenizer::ClipTokenizer(const std::filesystem::path& folder)
    : ClipTokenizer(TokenizerFiles(folder)) {}

ClipTokenizer::ClipTokenizer(const TokenizerFiles& files)
    : pairs_(files, "</w>"),
      words_(R"(<\|(?:start|end)oftext\|>|'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|)"
             R"([^\p{White_Space}\p{L}\p{N}]+)"),
      marker_parts_(R"(\p{L}+|\P{L}+)") {
  read_added_tokens(files);
  unknown_ = add_special_token(files, "unk_token", "<|endoftext|>");
  set_frame({.start = add_special_token(files, "bos_token", "<|startoftext|>"),
             .end = add_special_token(files, "eos_token", "<|endoftext|>"),
             .padding = add_special_token(files, "pad_token", "<|endoftext|>")});
}

std::string ClipTokenizer::normalize(std::string_view text) const {
  return lower_each(composed(text));
}

void ClipTokenizer::append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const {
  for (const std::string_view word : words_.matches(normalized)) {
    if (!word.ends_with("oftext|>")) {
      pairs_.append_word(word, unknown_, ids);
      continue;
    }
    // A marker that was typed in capitals is no added token, and falls into its parts.
    for (const std::string_view part : marker_parts_.matches(word)) {
      pairs_.append_word(part, unknown_, ids);
    }
  }
}

}  // namespace weft::text
