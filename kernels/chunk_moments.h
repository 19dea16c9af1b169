#pragma once

#include "weft/tensor.h"

namespace weft {

/// Merges the means and variances of equal runs of pixels, the last of which may be shorter.
/// moments: [runs, 2, channels]. Returns [2, channels].
Tensor merge_moments(const Tensor& moments, int64_t run_length, int64_t pixels);

}  // namespace weft
