#include "framework/sampling/finite.h"

#include "weft/error.h"

namespace weft {

Tensor all_finite(const Tensor& x) { return x.is_meta() ? x : x.isfinite().all(); }

void require_finite(const Tensor& finite, const std::string& stage, at::ScalarType dtype) {
  if (!finite.is_meta() && !finite.item<bool>()) {
    throw NotFinite(
        concat("NaN or infinity in ", stage, ". ",
               dtype == at::kHalf
                   ? "float16 may have overflowed; try bfloat16."
                   : "Its weights or an adapter may be damaged, or a setting far out of range."));
  }
}

}  // namespace weft
