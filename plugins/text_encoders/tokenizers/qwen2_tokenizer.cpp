#include "qwen2_tokenizer.h"

#include "tokenizer_files.h"

namespace weft::text {

Qwen2Tokenizer::Qwen2Tokenizer(const std::filesystem::path& folder)
    : Qwen2Tokenizer(TokenizerFiles(folder)) {}

Qwen2Tokenizer::Qwen2Tokenizer(const TokenizerFiles& files)
    : pairs_(files, ""),
      words_(R"('(?i:[stmd]|re|ve|ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
             R"( ?[^\p{White_Space}\p{L}\p{N}]+[\r\n]*|\p{White_Space}*[\r\n]+|)"
             R"(\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)") {
  if (files.config.value("add_prefix_space", nlohmann::json()) == true) {
    throw InputError((files.folder / "tokenizer_config.json").string(),
                     ": add_prefix_space: only false is supported");
  }
  read_added_tokens(files);
  unknown_ = add_special_token(files, "unk_token", "<|endoftext|>");
  add_special_token(files, "eos_token", "<|endoftext|>");
  set_frame({.start = std::nullopt,
             .end = std::nullopt,
             .padding = add_special_token(files, "pad_token", "<|endoftext|>")});
}

void Qwen2Tokenizer::append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const {
  for (const std::string_view word : words_.matches(normalized)) {
    pairs_.append_word(word, unknown_, ids);
  }
}

}  // namespace weft::text
