#include "framework/weights/stored_rows.h"

#include <ATen/ops/empty.h>

#include "kernels/cpu/cpu_ops.h"
#include "kernels/tensor_format.h"

namespace weft {

StoredRows StoredRows::rows(Range range) const {
  const auto part = [&](const Tensor& x) {
    return x.defined() ? x.slice(0, range.first, range.last) : x;
  };
  return {part(data), packing, part(scales), wanted};
}

StoredRows StoredRows::columns(Range range) const {
  const auto [values, bytes] = block_size(packing);
  const int64_t start = wanted.first + range.first;
  const int64_t first_block = start / values;
  return {data.slice(1, first_block * bytes, divide_up(start + range.size(), values) * bytes),
          packing,
          scales,
          {start % values, start % values + range.size()}};
}

StoredRows StoredRows::swapped() const {
  const auto swap = [&](const Tensor& x) { return x.defined() ? x.roll(height() / 2, 0) : x; };
  return {swap(data), packing, swap(scales), wanted};
}

StoredRows StoredRows::hollow(at::ScalarType dtype) const {
  const auto like = [](const Tensor& x, at::ScalarType format) {
    return x.defined() ? at::empty({}, Placement{at::kMeta, format}.options()).expand(x.sizes())
                       : x;
  };
  return {like(data, is_packed() ? at::kByte : dtype), packing, like(scales, at::kFloat), wanted};
}

Tensor StoredRows::values(const Ops& ops, at::ScalarType dtype) const {
  return is_packed()
             ? ops.unpack({data, packing, scales}, dtype).slice(1, wanted.first, wanted.last)
             : data;
}

Tensor StoredRows::values() const { return values(cpu::CpuOps(), at::kFloat); }

}  // namespace weft
