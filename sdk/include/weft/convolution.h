#pragma once

#include <span>

#include "weft/canvas.h"

namespace weft {

class Ops;

/// A kernel and its bias, in whatever layout the host chose. It reaches side / 2 pixels past each
/// border of a band, and sees zeros where there are none. So an odd side keeps the picture's size.
class Convolution {
 public:
  virtual ~Convolution() = default;
  /// One frame of the result, from the `frames` under the kernel, in its format.
  /// With fewer frames than the kernel is long, the earlier ones are zeros. A defined `residual`
  /// receives the result in place.
  virtual Tensor apply(std::span<const Band> frames, const Tensor& residual) const = 0;
};

/// The plain definition of a Convolution, which runs on any device.
class PlainConvolution : public Convolution {
 public:
  /// weight: [outputs, inputs, frames, side, side].
  PlainConvolution(const Tensor& weight, Tensor bias, const Ops& ops);
  Tensor apply(std::span<const Band> frames, const Tensor& residual) const override;

 private:
  const Ops* ops_;
  Tensor weight_;  // [outputs, frames * inputs, side, side]
  Tensor bias_;
};

}  // namespace weft
