#include "tokenizer_files.h"

#include "weft/files.h"

namespace weft::text {
namespace {

nlohmann::json read_if_present(const std::filesystem::path& file) {
  return std::filesystem::exists(file) ? read_json(file) : nlohmann::json::object();
}

}  // namespace

TokenizerFiles::TokenizerFiles(std::filesystem::path path)
    : folder(std::move(path)),
      combined(read_if_present(folder / "tokenizer.json")),
      config(read_if_present(folder / "tokenizer_config.json")),
      special_tokens(read_if_present(folder / "special_tokens_map.json")),
      added_tokens(read_if_present(folder / "added_tokens.json")) {}

std::string TokenizerFiles::special_token(const std::string& role,
                                          const std::string& fallback) const {
  const nlohmann::json token = config.value(role, special_tokens.value(role, nlohmann::json()));
  if (token.is_null()) {
    return fallback;
  }
  return token.is_object() ? token.at("content") : token;
}

}  // namespace weft::text
