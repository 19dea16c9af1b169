#include "subword_tokenizer.h"

#include "tokenizer_files.h"

namespace weft::text {

void SubwordTokenizer::read_added_tokens(const TokenizerFiles& files) {
  const auto add = [this](const nlohmann::json& token, int64_t id) {
    added_.try_emplace(token.at("content"), AddedToken{id, token.value("normalized", false)});
  };
  const nlohmann::json by_id = files.config.value("added_tokens_decoder", nlohmann::json::object());
  for (const auto& item : by_id.items()) {
    add(item.value(), std::stoll(item.key()));
  }
  for (const auto& token : files.combined.value("added_tokens", nlohmann::json::array())) {
    add(token, token.at("id"));
  }
  for (const auto& item : files.added_tokens.items()) {
    add_token(item.key(), item.value());
  }
  added_.erase("");
}

int64_t SubwordTokenizer::add_token(const std::string& text, int64_t id) {
  return added_.try_emplace(text, AddedToken{id, false}).first->second.id;
}

int64_t SubwordTokenizer::add_special_token(const TokenizerFiles& files, const std::string& role,
                                            const std::string& fallback) {
  const std::string token = files.special_token(role, fallback);
  return added_.contains(token) ? added_.at(token).id : add_token(token, id_of(token));
}

template <class Plain>
void SubwordTokenizer::split_at_added_tokens(std::string_view text, bool normalized,
                                             std::vector<int64_t>& ids,
                                             const Plain& append_plain) const {
  size_t plain_start = 0;
  for (size_t position = 0; position < text.size();) {
    // Of two tokens that both match, the longer sorts later.
    const decltype(added_)::value_type* longest = nullptr;
    for (auto token = added_.lower_bound({text[position]});
         token != added_.end() && token->first.front() == text[position]; ++token) {
      if (token->second.normalized == normalized &&
          text.substr(position).starts_with(token->first)) {
        longest = &*token;
      }
    }
    if (longest == nullptr) {
      ++position;
      continue;
    }
    append_plain(text.substr(plain_start, position - plain_start));
    ids.push_back(longest->second.id);
    plain_start = position += longest->first.size();
  }
  append_plain(text.substr(plain_start));
}

TokenIds SubwordTokenizer::encode(std::string_view text, int64_t length) const {
  std::vector<int64_t> ids;
  if (frame_.start) {
    ids.push_back(*frame_.start);
  }
  split_at_added_tokens(text, false, ids, [&](std::string_view raw) {
    split_at_added_tokens(normalize(raw), true, ids,
                          [&](std::string_view plain) { append_subwords(plain, ids); });
  });

  const int64_t dropped = std::max<int64_t>(0, std::ssize(ids) + (frame_.end ? 1 : 0) - length);
  ids.resize(ids.size() - dropped);
  if (frame_.end) {
    ids.push_back(*frame_.end);
  }
  const int64_t padding = length - std::ssize(ids);
  ids.resize(length, frame_.padding);
  return {ids, dropped, padding};
}

}  // namespace weft::text
