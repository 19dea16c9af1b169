#pragma once

#include "kernels/cpu/vector_math.h"
#include "weft/tensor.h"

// Products of blocks, on oneDNN's micro-kernel.
namespace weft::cpu {

constexpr int64_t kPanelWidth = 64;  // four AVX-512 registers of sums
constexpr int64_t kDepthUnit = 32;   // one AMX tile

/// Whether the processor multiplies bfloat16 itself.
bool has_bfloat16_products();
/// Whether it sums products of bytes in 32 bits. AVX2's own instruction saturates at 16.
bool has_int8_products();
/// The format in which values of `dtype` are multiplied: float32, unless it is native.
at::ScalarType operand_dtype(at::ScalarType dtype);

/// Rows `first` to `last` of blocks that stand one above the other.
Tensor rows_across(const std::vector<Tensor>& blocks, int64_t first, int64_t last);

/// The right-hand side of a product, [outputs, depth], packed in panels of kPanelWidth outputs.
/// Both sides are padded with zeros, the depth to a multiple of kDepthUnit.
class Panels {
 public:
  Panels(int64_t outputs, int64_t depth, at::ScalarType dtype);

  /// Packs the outputs of one panel. `source` is [outputs, depth], in the panels' format.
  void pack(int64_t panel, const Tensor& source);
  /// `depth` rows of a panel, from row `first`.
  Rows block(int64_t panel, int64_t first, int64_t depth) const;

  int64_t count() const { return storage_.size(0); }
  int64_t depth() const { return storage_.size(1); }
  at::ScalarType dtype() const { return storage_.scalar_type(); }

 private:
  Tensor storage_;  // [panels, depth, kPanelWidth]; native formats interleave 4 bytes of rows
  Rows rows_;
};

/// sums = [sums +] left * block. `sums` is float32, and at most a panel wide. Bytes on the left are
/// unsigned, and leave int32 in it.
void multiply_block(const Rows& left, const Rows& block, const Rows& sums, bool accumulate);

/// Ends a thread's run of products, which on AMX gives the tile registers back.
void release_products();

}  // namespace weft::cpu
