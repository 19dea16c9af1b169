#include "kernels/cpu/packed_convolution.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include <cstring>

#include "kernels/cpu/product.h"
#include "weft/layers/conv.h"

namespace weft::cpu {
namespace {

/// `x` with zeros after its last axis, up to a whole number of kDepthUnit.
Tensor whole_units(const Tensor& x) {
  const int64_t missing = round_up(x.size(-1), kDepthUnit) - x.size(-1);
  return (missing == 0 ? x : at::constant_pad_nd(x, {0, missing})).contiguous();
}

int64_t output_side(int64_t input, int64_t kernel) { return input + 1 - kernel % 2; }

/// The windows of one frame, as the rows of a matrix that is never whole in memory.
struct Windows {
  Rows pixels;
  Rows above;
  Rows below;
  int64_t width;
  int64_t side;

  /// A line of pixels, counted from the band's first; null outside the picture.
  const char* line_at(int64_t y) const {
    const int64_t first = y * width;
    const Rows& part = first < 0 ? above : first < pixels.count ? pixels : below;
    const int64_t within = first < 0              ? first + above.count
                           : first < pixels.count ? first
                                                  : first - pixels.count;
    return within >= 0 && within < part.count ? static_cast<char*>(part.slice(within, width).data)
                                              : nullptr;
  }

  /// Copies the columns from `first` on, of the rows from `top` on.
  void gather(int64_t top, int64_t first, const Rows& to) const {
    // A window's line is one run of bytes in the picture's line, but for what hangs over its ends.
    const int64_t size = bytes_of(pixels.format);
    const int64_t pixel = pixels.width * size;
    const int64_t line = width * pixel;
    const int64_t run = side * pixel;
    const int64_t across = output_side(width, side);
    for (int64_t done = 0; done < to.width * size;) {
      const int64_t offset = (first * size + done) % run;
      const int64_t length = std::min(run - offset, to.width * size - done);
      int64_t y = top / across + (first * size + done) / run - side / 2;
      int64_t x = top % across;
      const char* source = line_at(y);
      char* out = static_cast<char*>(to.data) + done;
      for (int64_t row = 0; row < to.count; ++row, out += to.stride * size) {
        const int64_t start = (x - side / 2) * pixel + offset;
        const int64_t from = std::max<int64_t>(start, 0);
        const int64_t inside = source != nullptr ? std::min(start + length, line) - from : 0;
        if (std::max<int64_t>(inside, 0) < length) {
          std::memset(out, 0, length);
        }
        if (inside > 0) {
          std::memcpy(out + from - start, source + from, inside);
        }
        if (++x == across) {
          x = 0;
          source = line_at(++y);
        }
      }
      done += length;
    }
  }

  std::vector<DepthBlock> blocks(int64_t start) const {
    if (side == 1) {
      return blocks_of(pixels, start);
    }
    const int64_t depth = side * side * pixels.width;
    const int64_t count = divide_up(depth, deepest_block(pixels.format));
    const int64_t step = round_up(divide_up(depth, count), kDepthUnit);
    std::vector<DepthBlock> result;
    for (int64_t k = 0; k < depth; k += step) {
      result.push_back(
          {start + k, std::min(step, depth - k), [*this, k](int64_t top, const Rows& spare) {
             gather(top, k, spare);
             return spare;
           }});
    }
    return result;
  }
};

}  // namespace

PackedConvolution::PackedConvolution(const Tensor& weight, const Tensor& bias)
    : outputs_(weight.size(0)),
      inputs_(weight.size(1)),
      length_(weight.size(2)),
      side_(weight.size(3)),
      panels_(outputs_, length_ * side_ * side_ * round_up(inputs_, kDepthUnit),
              weight.scalar_type()),
      bias_(bias) {
  const std::vector<Tensor> by_panel = weight.movedim(1, -1).split(kPanelWidth);
  at::parallel_for(0, panels_.count(), 1, [&](int64_t first, int64_t last) {
    for (int64_t panel = first; panel < last; ++panel) {
      panels_.pack(panel, whole_units(by_panel[panel]).flatten(1));
    }
  });
}

Tensor PackedConvolution::apply(std::span<const Band> frames, const Tensor& residual) const {
  const int64_t height = frames.back().rows.size(2);
  const int64_t width = frames.back().rows.size(3);
  const std::array shape = {int64_t{1}, outputs_, output_side(height, side_),
                            output_side(width, side_)};
  Tensor result = residual.defined()
                      ? residual
                      : at::empty(shape, panels_.dtype(), at::MemoryFormat::ChannelsLast);
  TORCH_CHECK(std::ssize(frames) <= length_ && result.sizes() == shape, "a convolution got ",
              frames.size(), " frames and a residual of ", result.sizes());

  const int64_t frame_depth = panels_.depth() / length_;
  int64_t start = (length_ - std::ssize(frames)) * frame_depth;
  std::vector<Tensor> operands;
  const auto operand = [&](const Tensor& picture) {
    return picture.defined() ? rows_of(operands.emplace_back(whole_units(
                                   pixels_as_tokens(picture).to(operand_dtype(panels_.dtype())))))
                             : Rows();
  };
  std::vector<DepthBlock> blocks;
  for (const Band& frame : frames) {
    TORCH_CHECK(frame.rows.sizes() == at::IntArrayRef({1, inputs_, height, width}),
                "a convolution of ", inputs_, " channels got ", frame.rows.sizes());
    const Windows windows{operand(frame.rows), operand(frame.above), operand(frame.below), width,
                          side_};
    std::ranges::move(windows.blocks(start), std::back_inserter(blocks));
    start += frame_depth;
  }
  multiply_blocks(blocks, panels_, {.shift = bias_.from(), .accumulate = residual.defined()},
                  rows_of(pixels_as_tokens(result)));
  return result;
}

}  // namespace weft::cpu
