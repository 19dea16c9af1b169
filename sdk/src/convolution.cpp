#include "weft/convolution.h"

#include <ATen/ops/cat.h>

#include "weft/ops.h"

namespace weft {
namespace {

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;

int64_t height_of(const Tensor& rows) { return rows.defined() ? rows.size(2) : 0; }

Tensor joined(std::vector<Tensor> parts, int64_t axis) {
  std::erase_if(parts, [](const Tensor& part) { return !part.defined(); });
  return parts.size() == 1 ? parts.front() : at::cat(parts, axis);
}

}  // namespace

PlainConvolution::PlainConvolution(const Tensor& weight, Tensor bias, const Ops& ops)
    : ops_(&ops),
      weight_(weight.transpose(1, 2).flatten(1, 2).contiguous(kChannelsLast)),
      bias_(std::move(bias)) {}

Tensor PlainConvolution::apply(std::span<const Band> frames, const Tensor& residual) const {
  std::vector<Tensor> pictures;
  for (const Band& frame : frames) {
    pictures.push_back(joined({frame.above, frame.rows, frame.below}, 2));
  }
  const Tensor x = joined(pictures, 1);
  const Tensor weight = weight_.slice(1, -x.size(1)).contiguous(kChannelsLast);
  const Tensor all = ops_->convolve(x, weight, bias_);
  const Tensor result =
      all.slice(2, height_of(frames[0].above), all.size(2) - height_of(frames[0].below));
  return residual.defined() ? residual.add_(result) : result.contiguous(kChannelsLast);
}

}  // namespace weft
