#pragma once

#include <span>

#include "weft/tensor.h"

namespace weft {

struct Similarity {
  double ssim = 1;  // the mean over frames and channels, in uniform windows of 7 by 7
  double psnr = 0;  // in dB; infinite for equal frames
};

/// Each frame is [height, width, 3] in 0..255, on the host.
Similarity similarity_of(std::span<const Tensor> frames, std::span<const Tensor> references);

}  // namespace weft
