#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::qwen_image {

/// What the pipelines need to know of a folder.
struct Model {
  /// Checks that the components fit one another.
  explicit Model(const ModelInfo& info);

  /// The size of a picture, unless a request or its inputs say otherwise.
  Extent usual_size() const { return {64 * pixels_per_token, 64 * pixels_per_token}; }

  const ModelInfo* info;
  Config transformer;
  std::shared_ptr<const Tokenizer> tokenizer;
  int64_t pixels_per_token;  // along one side
};

}  // namespace weft::qwen_image
