#include "weft/layers/conv.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>

namespace weft {
namespace {

/// The three taps along `axis` as two, for the first and then the second copy of a pixel.
Tensor merge_taps(const Tensor& weight, int64_t axis) {
  const auto tap = weight.unbind(axis);
  return at::cat(
      {at::stack({tap[0], tap[1] + tap[2]}, axis), at::stack({tap[0] + tap[1], tap[2]}, axis)});
}

/// Returns [4 * outputs, inputs, 1, 2, 2]: the kernels of the new pixels, row by row.
Tensor phase_kernels(const Tensor& weight) {
  return merge_taps(merge_taps(weight.to(at::kFloat), 3), 2).to(weight.scalar_type()).unsqueeze(2);
}

/// Returns [outputs, 4 * inputs, frames, 2, 2], for the pixels of a square side by side.
Tensor square_kernels(const Tensor& weight, DownsamplingConv::Padding padding) {
  const int64_t before = padding == DownsamplingConv::Padding::all ? 1 : 0;
  const Tensor taps = at::constant_pad_nd(weight, {before, 1 - before, before, 1 - before})
                          .view({weight.size(0), -1, weight.size(2), 2, 2, 2, 2});
  return taps.permute({0, 4, 6, 1, 2, 3, 5}).flatten(1, 3);
}

}  // namespace

Conv::Conv(const WeightLoader& loader, const Tensor& weight, const Tensor& bias)
    : convolution_(loader.ops().convolution(weight, bias)),
      canvas_(&loader.canvas()),
      dtype_(weight.scalar_type()),
      length_(weight.size(2)),
      reach_(weight.size(3) / 2) {}

Conv::Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side)
    : Conv{weights.loader(),
           weights.parameter("weight", {outputs, inputs, side, side}).unsqueeze(2),
           weights.parameter("bias", {outputs})} {}

Conv::Conv(const Weights& weights, int64_t inputs, int64_t outputs, int64_t side, int64_t length)
    : Conv{weights.loader(), weights.parameter("weight", {outputs, inputs, length, side, side}),
           weights.parameter("bias", {outputs})} {}

Tensor Conv::operator()(const Tensor& picture, const Tensor& residual) const {
  return over_frames({picture}, residual);
}

Tensor Conv::over_frames(std::vector<Tensor> frames, const Tensor& residual) const {
  for (Tensor& frame : frames) {
    frame = frame.to(dtype_).contiguous(at::MemoryFormat::ChannelsLast);
  }
  return convolution_->apply(canvas_->surround(frames, reach_), residual);
}

UpsamplingConv::UpsamplingConv(const Weights& weights, int64_t inputs, int64_t outputs)
    : phases_{weights.loader(), phase_kernels(weights.parameter("weight", {outputs, inputs, 3, 3})),
              weights.parameter("bias", {outputs}).repeat(4)} {}

Tensor UpsamplingConv::operator()(const Tensor& picture) const {
  // It is a pixel larger each way, and the second copy of a pixel is found one further on.
  const Tensor phases = phases_(picture);
  const int64_t height = picture.size(2);
  const int64_t width = picture.size(3);
  const int64_t channels = phases.size(1) / 4;
  const int64_t pixel = 4 * channels;
  const int64_t line = (width + 1) * pixel;
  return phases
      .as_strided({height, 2, width, 2, channels},
                  {line, line + 2 * channels, pixel, pixel + channels, 1})
      .contiguous()
      .view({1, 2 * height, 2 * width, channels})
      .permute({0, 3, 1, 2});
}

DownsamplingConv::DownsamplingConv(const Weights& weights, const Tensor& weight, Padding padding)
    : squares_{weights.loader(), square_kernels(weight, padding),
               weights.parameter("bias", {weight.size(0)})},
      margin_(padding == Padding::all ? 0 : 1) {}

DownsamplingConv::DownsamplingConv(const Weights& weights, int64_t channels, Padding padding)
    : DownsamplingConv(
          weights, weights.parameter("weight", {channels, channels, 3, 3}).unsqueeze(2), padding) {}

DownsamplingConv::DownsamplingConv(const Weights& weights, int64_t channels, Padding padding,
                                   int64_t length)
    : DownsamplingConv(weights, weights.parameter("weight", {channels, channels, length, 3, 3}),
                       padding) {}

Tensor DownsamplingConv::over_frames(std::vector<Tensor> frames) const {
  const int64_t height = frames.front().size(2) / 2;
  const int64_t width = frames.front().size(3) / 2;
  for (Tensor& frame : frames) {
    const Tensor squares = pixels_as_tokens(frame).view({height, 2, width, 2, -1}).transpose(1, 2);
    frame = squares.reshape({1, height, width, -1}).permute({0, 3, 1, 2});
  }
  return squares_.over_frames(std::move(frames))
      .narrow(2, margin_, height)
      .narrow(3, margin_, width)
      .contiguous(at::MemoryFormat::ChannelsLast);
}

Tensor pixels_as_tokens(const Tensor& picture) {
  return picture.permute({0, 2, 3, 1}).view({-1, picture.size(1)});
}

Tensor tokens_as_pixels(const Tensor& tokens, const Tensor& like) {
  return tokens.view({1, like.size(2), like.size(3), -1}).permute({0, 3, 1, 2});
}

}  // namespace weft
