#pragma once

#include "kernels/cpu/vector_math.h"
#include "weft/packing.h"

namespace weft::cpu {

/// `blocks` are rows of bytes. `scales` has one for each row, or is null.
void unpack_rows(const Rows& blocks, Packing packing, const float* scales, const Rows& out);

}  // namespace weft::cpu
