#pragma once

#include "weft/picture.h"

namespace weft::wan {

/// transformers' CLIPImageProcessor.
class ClipProcessor {
 public:
  /// Refuses a config whose pictures are not squares of the encoder's `side`.
  ClipProcessor(const Settings& config, int64_t side);
  Tensor operator()(const Picture& picture) const;

 private:
  PixelNormalizer normalize_;
  int64_t side_;
  int64_t shorter_side_;  // before the middle is cut out; zero if the picture is stretched instead
};

}  // namespace weft::wan
