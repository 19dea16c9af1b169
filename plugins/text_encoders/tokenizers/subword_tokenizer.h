#pragma once

#include <optional>
#include <string>

#include "weft/component.h"

namespace weft::text {

struct TokenizerFiles;

/// What transformers' tokenizers share: added tokens are taken out of the text whole, the rest is
/// normalised and split by a subclass, and the ids are framed, cut and padded.
class SubwordTokenizer : public Tokenizer {
 public:
  TokenIds encode(std::string_view text, int64_t length) const final;

 protected:
  struct Frame {
    std::optional<int64_t> start;
    std::optional<int64_t> end;
    int64_t padding = 0;
  };

  /// Takes the added tokens that the files list.
  void read_added_tokens(const TokenizerFiles& files);
  /// Adds a token that is matched in the raw text, unless it is there already. Returns its id.
  int64_t add_token(const std::string& text, int64_t id);
  /// The same for the token that plays a role such as "eos_token".
  int64_t add_special_token(const TokenizerFiles& files, const std::string& role,
                            const std::string& fallback);
  void set_frame(Frame frame) { frame_ = frame; }

  /// Throws if the vocabulary lacks the token.
  virtual int64_t id_of(const std::string& token) const = 0;
  virtual std::string normalize(std::string_view text) const = 0;
  virtual void append_subwords(std::string_view normalized, std::vector<int64_t>& ids) const = 0;

 private:
  struct AddedToken {
    int64_t id;
    bool normalized;  // whether it is matched after normalising
  };

  template <class Plain>
  void split_at_added_tokens(std::string_view text, bool normalized, std::vector<int64_t>& ids,
                             const Plain& append_plain) const;

  std::map<std::string, AddedToken> added_;
  Frame frame_;
};

}  // namespace weft::text
