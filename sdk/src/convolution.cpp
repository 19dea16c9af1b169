#include "weft/convolution.h"

#include <ATen/ops/cat.h>

#include "weft/ops.h"

namespace weft {

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;

PlainConvolution::PlainConvolution(const Tensor& weight, Tensor bias, const Ops& ops)
    : ops_(&ops),
      weight_(weight.transpose(1, 2).flatten(1, 2).contiguous(kChannelsLast)),
      bias_(std::move(bias)) {}

Tensor PlainConvolution::apply(std::span<const Tensor> frames, const Tensor& residual) const {
  const Tensor x = frames.size() == 1 ? frames[0] : at::cat({frames.data(), frames.size()}, 1);
  const Tensor weight = weight_.slice(1, -x.size(1)).contiguous(kChannelsLast);
  const Tensor result = ops_->convolve(x, weight, bias_);
  return residual.defined() ? residual.add_(result) : result.contiguous(kChannelsLast);
}

}  // namespace weft
