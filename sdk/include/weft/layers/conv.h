#pragma once

#include "weft/weights.h"

namespace weft {

/// A square convolution that keeps the picture's size. Its output is channels-last.
class Conv {
 public:
  Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side);
  Tensor operator()(const Tensor& picture) const;

 private:
  const Ops* ops_;
  Tensor weight_;
  Tensor bias_;
};

/// A channels-last picture as [pixels, channels], without a copy.
Tensor pixels_as_tokens(const Tensor& picture);

}  // namespace weft
