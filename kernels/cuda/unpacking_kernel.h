#pragma once

#include "kernels/cuda/kernels.h"
#include "weft/unpacking.h"

namespace weft::cuda {

template <Packing kPacking>
struct UnpackFrom : Unpack {};

/// An item is a run.
template <class T, Packing kPacking>
struct Kernel<T, UnpackFrom<kPacking>> : UnpackFrom<kPacking> {
  static constexpr int kPacks = kPackedRun / kPack;

  WEFT_HOST_DEVICE int64_t items() const { return this->rows * this->width / kPackedRun; }

  WEFT_HOST_DEVICE void write(int64_t item) const {
    const int64_t runs = this->width / kPackedRun;
    const int64_t row = item / runs;
    const float scale = this->scales != nullptr ? this->scales[row] : 1;
    float run[kPackedRun];  // NOLINT(modernize-avoid-c-arrays): std::array is host code
    unpack_run<kPacking>(this->in + row * this->row_bytes, item % runs, run);
    WEFT_UNROLL
    for (int pack = 0; pack < kPacks; ++pack) {
      Pack<float> values{};
      WEFT_UNROLL
      for (int i = 0; i < kPack; ++i) {
        values.values[i] = run[pack * kPack + i] * scale;
      }
      store<T>(values, this->out, item * kPacks + pack);
    }
  }
};

}  // namespace weft::cuda
