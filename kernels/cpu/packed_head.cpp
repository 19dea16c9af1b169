#include "kernels/cpu/packed_head.h"

#include "weft/quantized_rows.h"

namespace weft::cpu {
namespace {

Panels packed(const Tensor& source) {
  Panels panels(source.size(0), source.size(1), operand_dtype(source.scalar_type()));
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    panels.pack(panel,
                source.slice(0, panel * kPanelWidth, (panel + 1) * kPanelWidth).to(panels.dtype()));
  }
  return panels;
}

}  // namespace

PackedHead::PackedHead(const Tensor& key, const Tensor& value, const Tensor& key_center)
    : values_(packed(value.t())) {
  if (!key_center.defined()) {
    keys_ = packed(key);
    return;
  }
  const Tensor rows = quantized_like(key);
  Quantizer(key.size(1))
      .run(rows_of(key), {.shift = Floats(key_center.neg()).from()}, nullptr, rows_of(rows));
  quantized_keys_.emplace(std::vector{rows});
}

void PackedHead::score(const Rows& queries, int64_t panel, const Rows& scores) const {
  const Panels& keys = keys_ ? *keys_ : quantized_keys_->panels();
  multiply_block(queries, keys.block(panel, 0, keys.depth()), scores, false);
  if (quantized_keys_) {
    scale_sums(scores, queries, quantized_keys_->from(panel * kPanelWidth));
  }
}

void PackedHead::weigh(const Rows& weights, int64_t first, const Rows& outputs) const {
  for (int64_t column = 0; column < outputs.width; column += kPanelWidth) {
    multiply_block(
        weights, values_.block(column / kPanelWidth, first, weights.width),
        outputs.block(0, outputs.count, column, std::min(kPanelWidth, outputs.width - column)),
        true);
  }
}

}  // namespace weft::cpu
