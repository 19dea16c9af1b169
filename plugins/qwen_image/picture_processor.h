#pragma once

#include "weft/picture.h"

namespace weft::qwen_image {

/// transformers' Qwen2VLImageProcessor, up to its patches.
class PictureProcessor {
 public:
  explicit PictureProcessor(const Settings& config);
  /// Returns [1, 3, height, width], in whole tokens of the language model.
  Tensor operator()(const Tensor& bytes) const;

 private:
  PixelNormalizer normalize_;
  int64_t unit_;  // the side of such a token
  int64_t least_area_;
  int64_t most_area_;
};

}  // namespace weft::qwen_image
