#pragma once

#include <span>

#include "weft/tensor.h"

namespace weft {

/// The cosines, then the sines, of each value at falling frequencies: [values] to [values, width].
Tensor sinusoids(const Tensor& values, int64_t width);

/// The rotary embedding of positions [tokens, axes], each axis turning `axis_widths` channels of a
/// head. Returns float32 [tokens, head size]: the cosine and the sine for each pair of channels.
Tensor rotary_table(const Tensor& positions, std::span<const int64_t> axis_widths, double theta);

/// The same kind of table, from the angles of the pairs: [tokens, pairs].
Tensor rotations_by(const Tensor& angles);

}  // namespace weft
