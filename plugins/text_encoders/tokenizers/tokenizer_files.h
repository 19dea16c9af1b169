#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "weft/error.h"

namespace weft::text {

constexpr size_t kMostVocabularyMiB = 16;  // of merges.txt or spiece.model

/// The JSON files of a tokenizer's folder. One that is absent is an empty object.
struct TokenizerFiles {
  explicit TokenizerFiles(std::filesystem::path path);

  /// The text of a token such as "eos_token".
  std::string special_token(const std::string& role, const std::string& fallback) const;

  std::filesystem::path folder;
  nlohmann::json combined;  // tokenizer.json
  nlohmann::json config;
  nlohmann::json special_tokens;
  nlohmann::json added_tokens;
};

}  // namespace weft::text
