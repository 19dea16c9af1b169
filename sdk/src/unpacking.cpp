#include "weft/unpacking.h"

#include <ATen/ops/empty.h>

#include "weft/ops.h"

namespace weft {

Tensor Ops::unpack(const PackedRows& rows, at::ScalarType dtype) const {
  const Tensor bytes = rows.bytes.cpu();
  const Tensor values = at::empty({bytes.size(0), rows.width()}, at::kFloat);
  with_packing(rows.packing, [&](auto packing) {
    auto* run = values.data_ptr<float>();
    for (int64_t row = 0; row < values.size(0); ++row) {
      const uint8_t* blocks = bytes.const_data_ptr<uint8_t>() + row * bytes.stride(0);
      for (int64_t number = 0; number < values.size(1) / kPackedRun; ++number, run += kPackedRun) {
        unpack_run<packing()>(blocks, number, run);
      }
    }
  });
  if (rows.scales.defined()) {
    values.mul_(rows.scales.cpu().unsqueeze(1));
  }
  return values.to(rows.bytes.device(), dtype);
}

}  // namespace weft
