#include "kernels/cpu/vector_unpacking.h"

#include "weft/unpacking.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/vector_unpacking.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

constexpr int64_t kValuesInCache = 1024;

template <Packing kPacking>
HWY_NOINLINE void unpack_values(const uint8_t* HWY_RESTRICT blocks, int64_t count,
                                float* HWY_RESTRICT values) {
  constexpr BlockSize kBlock = block_size(kPacking);
  for (const float* end = values + count; values < end; blocks += kBlock.bytes) {
    // With the run's number known, its shifts and places are constants.
#pragma GCC unroll 16
    for (int run = 0; run < kBlock.values / kPackedRun; ++run, values += kPackedRun) {
      unpack_run<kPacking>(blocks, run, values);
    }
  }
}

void unpack_rows(const Rows& blocks, Packing packing, const float* scales, const Rows& out) {
  void (*unpack)(const uint8_t*, int64_t, float*) = nullptr;
  with_packing(packing, [&](auto known) { unpack = unpack_values<known()>; });
  const BlockSize block = block_size(packing);
  HWY_ALIGN std::array<float, kValuesInCache> values;
  for (int64_t row = 0; row < out.count; ++row) {
    const auto* from = static_cast<const uint8_t*>(blocks.slice(row, 1).data);
    const float scale = scales != nullptr ? scales[row] : 1;
    for (int64_t first = 0; first < out.width; first += kValuesInCache) {
      const int64_t count = std::min(kValuesInCache, out.width - first);
      unpack(from + first / block.values * block.bytes, count, values.data());
      with_type(out.format, out.block(row, 1, first, count).data, [&](auto* to) HWY_ATTR {
        for_lanes(count, [&, to, scale](auto d, int64_t i) HWY_ATTR {
          store(d, hn::Mul(load(d, values.data() + i), hn::Set(d, scale)), to + i);
        });
      });
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(unpack_rows);

void unpack_rows(const Rows& blocks, Packing packing, const float* scales, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(unpack_rows)(blocks, packing, scales, out);
}

}  // namespace weft::cpu
#endif
