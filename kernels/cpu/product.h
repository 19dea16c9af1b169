#pragma once

#include <functional>
#include <span>

#include "kernels/cpu/panels.h"

// Products with packed weights, tile by tile on all threads.
namespace weft::cpu {

/// A stretch of a product's depth, which is a whole number of kDepthUnit.
struct DepthBlock {
  int64_t start;  // where it meets the weights
  int64_t depth;
  /// As many rows of the left side as `spare` has, from row `top`. It may write them to `spare`.
  std::function<Rows(int64_t top, const Rows& spare)> rows;
  /// An addend has weights of its own, which cover only the panels from `first_panel` on.
  const Panels* weights = nullptr;
  int64_t first_panel = 0;
};

/// The greatest depth of a block in this format.
int64_t deepest_block(Format format);

/// The blocks of a left side that lies in memory, and meets the weights at `start`.
std::vector<DepthBlock> blocks_of(const Rows& left, int64_t start);

/// Turns a tile's integer sums into float32 in place. They start at this row and column.
using SumScaler = std::function<void(const Rows& sums, int64_t top, int64_t column)>;

/// result = epilogue(left * weights). The epilogue runs on each tile of sums while it is in cache.
/// The last block is no addend, because it must finish every panel.
void multiply_blocks(std::span<const DepthBlock> left, const Panels& weights,
                     const ColumnMap& epilogue, const Rows& result, const SumScaler& scale = {});

}  // namespace weft::cpu
