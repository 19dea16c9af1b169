#include "kernels/cpu/product.h"

#include "kernels/cpu/vector_integers.h"
#include "kernels/cpu/workers.h"

namespace weft::cpu {
namespace {

// A block of weights, kTilePanels wide and kBlockBytes deep, stays in the level 2 cache while the
// rows of a tile pass it, kStripRows at a time.
constexpr int64_t kTilePanels = 2;
constexpr int64_t kBlockBytes = 3072;
constexpr int64_t kTileRows = 768;
constexpr int64_t kStripRows = 96;
constexpr int64_t kRegisterWidth = 16;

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
        spare_(format_of(operand_dtype(weights.dtype())), kStripRows,
               deepest_block(format_of(operand_dtype(weights.dtype())))),
        sums_(Format::float32, kTilePanels * tile_rows, kPanelWidth),
        widened_(Format::float32, widens_ ? kTilePanels * kDeepestWide : 0, kPanelWidth) {}

  void run(const Tile& tile, std::span<const DepthBlock> blocks, const ColumnMap& epilogue,
           const Rows& result, const SumScaler& scale) const {
    std::array<bool, kTilePanels> has_sums{};
    for (const DepthBlock& block : blocks) {
      const auto weights = fetch(tile, block);
      const bool is_last = &block == &blocks.back();
      for (int64_t row = 0; row < tile.height; row += kStripRows) {
        const int64_t rows = std::min(kStripRows, tile.height - row);
        const Rows strip = block.rows(tile.top + row,
                                      {spare_.data, spare_.format, rows, block.depth, block.depth});
        for (int64_t i = 0; i < tile.panels; ++i) {
          const int64_t column = (tile.first_panel + i) * kPanelWidth;
          const Rows out = result.block(tile.top + row, rows, column,
                                        std::min(kPanelWidth, result.width - column));
          const Rows sums = sums_.block(row * kTilePanels + i * kStripRows, rows, 0,
                                        round_up(out.width, kRegisterWidth));
          if (is_last) {
            prefetch(out);
            multiply_block(strip, weights[i], sums, /*accumulate=*/has_sums[i]);
            finish(sums, tile.top + row, column, scale, epilogue, out);
          } else if (weights[i].data != nullptr) {
            multiply_block(strip, weights[i], sums, /*accumulate=*/has_sums[i]);
          }
        }
      }
      std::ranges::transform(weights, has_sums, has_sums.begin(), [](const Rows& used, bool had) {
        return had || used.data != nullptr;
      });
    }
  }

 private:
  static constexpr int64_t kDeepestWide = kBlockBytes / bytes_of(Format::float32);

  static void finish(const Rows& sums, int64_t top, int64_t column, const SumScaler& scale,
                     const ColumnMap& epilogue, const Rows& out) {
    if (scale) {
      scale(sums, top, column);
    }
    map_rows(sums.block(0, sums.count, 0, out.width), epilogue.from(column), out);
  }

  /// A panel that the block does not cover has no data.
  std::array<Rows, kTilePanels> fetch(const Tile& tile, const DepthBlock& block) const {
    std::array<Rows, kTilePanels> weights;
    const Panels& panels = block.weights != nullptr ? *block.weights : *weights_;
    for (int64_t i = 0; i < tile.panels; ++i) {
      const int64_t panel = tile.first_panel + i - block.first_panel;
      if (panel < 0 || panel >= panels.count()) {
        continue;
      }
      weights[i] = panels.block(panel, block.start, block.depth);
      if (widens_) {
        const Rows wide = widened_.slice(i * kDeepestWide, block.depth);
        const Rows narrow = std::exchange(weights[i], wide);
        narrow.format == Format::int8 ? widen_bytes(narrow, wide) : map_rows(narrow, {}, wide);
      }
    }
    return weights;
  }

  const Panels* weights_;
  bool widens_;
  Scratch spare_;
  Scratch sums_;
  Scratch widened_;
};

}  // namespace

int64_t deepest_block(Format format) { return kBlockBytes / bytes_of(format); }

std::vector<DepthBlock> blocks_of(const Rows& left, int64_t start) {
  std::vector<DepthBlock> blocks;
  const int64_t step = deepest_block(left.format);
  for (int64_t k = 0; k < left.width; k += step) {
    blocks.push_back(
        {start + k, std::min(step, left.width - k), [left, k](int64_t top, const Rows& spare) {
           return left.block(top, spare.count, k, spare.width);
         }});
  }
  return blocks;
}

void multiply_blocks(std::span<const DepthBlock> left, const Panels& weights,
                     const ColumnMap& epilogue, const Rows& result, const SumScaler& scale) {
  const int64_t tiles_across = divide_up(weights.count(), kTilePanels);
  const int64_t tile_rows = tile_height(result.count, tiles_across);
  run_workers(tiles_across * divide_up(result.count, tile_rows), [&](TaskQueue& queue) {
    const Worker worker(weights, tile_rows);
    while (const auto tile = queue.take()) {
      const int64_t top = *tile / tiles_across * tile_rows;
      const int64_t panel = *tile % tiles_across * kTilePanels;
      worker.run({top, std::min(tile_rows, result.count - top), panel,
                  std::min(kTilePanels, weights.count() - panel)},
                 left, epilogue, result, scale);
    }
    release_products();
  });
}

}  // namespace weft::cpu
