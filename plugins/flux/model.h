#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::flux {

/// What the pipelines need to know of a folder.
struct Model {
  /// Checks that the components fit one another.
  explicit Model(const ModelInfo& info);

  std::vector<ComponentUse> components(bool encodes) const;
  /// Refuses a transformer that does not take a token and then this many more values.
  void require_extra_channels(int64_t count) const;
  /// The size of a picture, unless a request or its inputs say otherwise.
  Extent usual_size() const { return {64 * pixels_per_token, 64 * pixels_per_token}; }

  const ModelInfo* info;
  Config transformer;
  std::shared_ptr<const Tokenizer> clip_tokenizer;
  std::shared_ptr<const Tokenizer> t5_tokenizer;
  int64_t clip_length;
  int64_t pixels_per_token;  // along one side
};

}  // namespace weft::flux
