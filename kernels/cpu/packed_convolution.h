#pragma once

#include "kernels/cpu/panels.h"
#include "kernels/cpu/workers.h"
#include "weft/convolution.h"

namespace weft::cpu {

/// A convolution as a product with packed weights. Its windows are gathered a strip at a time, in
/// cache, so no padded or joined copy of the frames is made.
class PackedConvolution : public Convolution {
 public:
  PackedConvolution(const Tensor& weight, const Tensor& bias);
  Tensor apply(std::span<const Band> frames, const Tensor& residual) const override;

 private:
  int64_t outputs_;
  int64_t inputs_;
  int64_t length_;  // in frames
  int64_t side_;
  Panels panels_;  // the depth runs over frames, rows, columns and then padded channels
  Floats bias_;
};

}  // namespace weft::cpu
