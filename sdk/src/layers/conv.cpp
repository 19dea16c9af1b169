#include "weft/layers/conv.h"

namespace weft {

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;

Conv::Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side)
    : ops_(&weights.loader().ops()),
      weight_(weights.parameter("weight", {outputs, inputs, side, side}).contiguous(kChannelsLast)),
      bias_(weights.parameter("bias", {outputs})) {}

Tensor Conv::operator()(const Tensor& picture) const {
  const Tensor x = picture.to(weight_.scalar_type()).contiguous(kChannelsLast);
  return ops_->convolve(x, weight_, bias_).contiguous(kChannelsLast);
}

Tensor pixels_as_tokens(const Tensor& picture) {
  return picture.permute({0, 2, 3, 1}).view({-1, picture.size(1)});
}

}  // namespace weft
