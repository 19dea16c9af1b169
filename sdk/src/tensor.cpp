#include "weft/tensor.h"

#include <ATen/ops/cat.h>

namespace weft {

Tensor join_rows(const Tensor& first, const Tensor& second) {
  const bool adjacent = first.is_alias_of(second) && first.is_contiguous() &&
                        second.is_contiguous() &&
                        second.storage_offset() == first.storage_offset() + first.numel();
  if (!adjacent) {
    return at::cat({first, second});
  }
  const int64_t width = first.size(1);
  return first.as_strided({first.size(0) + second.size(0), width}, {width, 1});
}

}  // namespace weft
