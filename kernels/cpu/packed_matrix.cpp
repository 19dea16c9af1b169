#include "kernels/cpu/packed_matrix.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include <numeric>

namespace weft::cpu {
namespace {

// A block of weights, kTilePanels wide and kBlockBytes deep, stays in the level 2 cache while the
// rows of a tile pass it, kStripRows at a time.
constexpr int64_t kTilePanels = 2;
constexpr int64_t kBlockBytes = 3072;
constexpr int64_t kTileRows = 768;
constexpr int64_t kStripRows = 96;

int64_t total_size(std::span<const Tensor> tensors, int64_t axis) {
  return std::accumulate(tensors.begin(), tensors.end(), int64_t{0},
                         [&](int64_t sum, const Tensor& each) { return sum + each.size(axis); });
}

/// Rows `first` to `last` of blocks that stand one above the other.
Tensor rows_across(const std::vector<Tensor>& blocks, int64_t first, int64_t last) {
  std::vector<Tensor> parts;
  for (const Tensor& block : blocks) {
    if (first < block.size(0) && last > 0) {
      parts.push_back(block.slice(0, std::max<int64_t>(first, 0), last));
    }
    first -= block.size(0);
    last -= block.size(0);
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts);
}

/// A stretch of the depth: some columns of one input, and where they meet the weights.
struct DepthBlock {
  Rows input;
  int64_t start;
};

std::vector<DepthBlock> depth_blocks(const std::vector<Tensor>& operands) {
  std::vector<DepthBlock> blocks;
  int64_t start = 0;
  for (const Tensor& operand : operands) {
    const Rows input = rows_of(operand);
    const int64_t step = kBlockBytes / bytes_of(input.format);
    for (int64_t k = 0; k < input.width; k += step) {
      blocks.push_back(
          {input.block(0, input.count, k, std::min(step, input.width - k)), start + k});
    }
    start += input.width;
  }
  return blocks;
}

/// The height of tiles, such that they are alike and every thread gets several.
int64_t tile_height(int64_t rows, int64_t tiles_across) {
  const int64_t tiles_down =
      std::max(divide_up(rows, kTileRows), divide_up(4L * at::get_num_threads(), tiles_across));
  return round_up(divide_up(rows, tiles_down), kStripRows);
}

struct Tile {
  int64_t top;
  int64_t height;
  int64_t first_panel;
  int64_t panels;
};

/// One thread's buffers, and its work on a tile of the result.
class Worker {
 public:
  Worker(const Panels& weights, int64_t tile_rows)
      : weights_(&weights),
        widens_(operand_dtype(weights.dtype()) != weights.dtype()),
        sums_(Format::float32, kTilePanels * tile_rows, kPanelWidth),
        widened_(Format::float32, widens_ ? kTilePanels * kDeepestWide : 0, kPanelWidth) {}

  void run(const Tile& tile, const std::vector<DepthBlock>& blocks, const ColumnMap& epilogue,
           const Rows& result) const {
    for (const DepthBlock& block : blocks) {
      const auto weights = fetch(tile, block);
      const bool is_last = &block == &blocks.back();
      for (int64_t row = 0; row < tile.height; row += kStripRows) {
        const Rows strip =
            block.input.slice(tile.top + row, std::min(kStripRows, tile.height - row));
        for (int64_t i = 0; i < tile.panels; ++i) {
          const Rows sums = sums_.slice(row * kTilePanels + i * kStripRows, strip.count);
          const int64_t column = (tile.first_panel + i) * kPanelWidth;
          const Rows out = result.block(tile.top + row, strip.count, column,
                                        std::min(kPanelWidth, result.width - column));
          if (is_last) {
            prefetch(out);
          }
          multiply_block(strip, weights[i], sums, /*accumulate=*/block.start > 0);
          if (is_last) {
            map_rows(sums.block(0, out.count, 0, out.width), epilogue.from(column), out);
          }
        }
      }
    }
  }

 private:
  static constexpr int64_t kDeepestWide = kBlockBytes / bytes_of(Format::float32);

  std::array<Rows, kTilePanels> fetch(const Tile& tile, const DepthBlock& block) const {
    std::array<Rows, kTilePanels> weights;
    for (int64_t i = 0; i < tile.panels; ++i) {
      weights[i] = weights_->block(tile.first_panel + i, block.start, block.input.width);
      if (widens_) {
        const Rows wide = widened_.slice(i * kDeepestWide, block.input.width);
        map_rows(std::exchange(weights[i], wide), {}, wide);
      }
    }
    return weights;
  }

  const Panels* weights_;
  bool widens_;
  Scratch sums_;
  Scratch widened_;
};

}  // namespace

PackedMatrix::PackedMatrix(const MatrixValues& values, at::ScalarType dtype)
    : inputs_(values.row_blocks.front().size(1)),
      outputs_(total_size(values.row_blocks, 0)),
      panels_(outputs_, inputs_, dtype),
      bias_(values.bias.defined() ? values.bias.to(at::kFloat, false, /*copy=*/true) : Tensor()) {
  at::parallel_for(0, panels_.count(), 1, [&](int64_t first, int64_t last) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t row = panel * kPanelWidth;
      panels_.pack(panel, rows_across(values.row_blocks, row, row + kPanelWidth).to(dtype));
    }
  });
}

std::vector<Tensor> PackedMatrix::operands(std::span<const Tensor> inputs) const {
  TORCH_CHECK(total_size(inputs, 1) == inputs_, "a linear layer takes ", inputs_,
              " channels, and was given ", total_size(inputs, 1));
  std::vector<Tensor> converted;
  bool whole_units = true;
  for (const Tensor& input : inputs) {
    converted.push_back(input.to(operand_dtype(panels_.dtype())).contiguous());
    whole_units = whole_units && input.size(1) % kDepthUnit == 0;
  }
  if (whole_units) {
    return converted;
  }
  return {at::constant_pad_nd(at::cat(converted, 1), {0, panels_.depth() - inputs_})};
}

Tensor PackedMatrix::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  const int64_t rows = inputs.front().size(0);
  const bool in_place = epilogue.residual.defined();
  Tensor result = in_place ? epilogue.residual : at::empty({rows, outputs_}, panels_.dtype());
  TORCH_CHECK(result.sizes() == at::IntArrayRef({rows, outputs_}), "the residual is ",
              result.sizes());
  if (result.numel() == 0) {
    return result;
  }
  const Rows out = rows_of(result);
  const Floats gate(epilogue.gate);
  const std::vector<Tensor> left = operands(inputs);
  const std::vector<DepthBlock> blocks = depth_blocks(left);
  const ColumnMap map{.shift = bias_.from(),
                      .activation = epilogue.activation,
                      .gate = gate.from(),
                      .accumulate = in_place};

  const int64_t tiles_across = divide_up(panels_.count(), kTilePanels);
  const int64_t tile_rows = tile_height(rows, tiles_across);
  run_workers(tiles_across * divide_up(rows, tile_rows), [&](TaskQueue& queue) {
    const Worker worker(panels_, tile_rows);
    while (const auto tile = queue.take()) {
      const int64_t top = *tile / tiles_across * tile_rows;
      const int64_t panel = *tile % tiles_across * kTilePanels;
      worker.run({top, std::min(tile_rows, rows - top), panel,
                  std::min(kTilePanels, panels_.count() - panel)},
                 blocks, map, out);
    }
    release_products();
  });
  return result;
}

}  // namespace weft::cpu
