#include "kernels/cpu/quantizer.h"

#include <cstring>

#include "weft/quantized_rows.h"

namespace weft::cpu {
namespace {

constexpr int64_t kValuesInCache = 4096;

}  // namespace

Quantizer::Quantizer(int64_t width)
    : values_(Format::float32, divide_up(kValuesInCache, quantized_depth(width)),
              quantized_depth(width)) {}

void Quantizer::run(const Rows& in, const ColumnMap& map, const Norm* norm, const Rows& out) const {
  for (int64_t first = 0; first < in.count; first += values_.count) {
    const int64_t count = std::min(values_.count, in.count - first);
    if (in.width < values_.width) {
      std::memset(values_.data, 0, count * values_.width * sizeof(float));
    }
    const Rows values = values_.block(0, count, 0, in.width);
    map_rows(in.slice(first, count), map, values);
    if (norm != nullptr) {
      normalize_rows(values, *norm, values);
    }
    rotate_and_round(values_.slice(0, count), out.slice(first, count));
  }
}

QuantizedPanels::QuantizedPanels(const std::vector<Tensor>& row_blocks)
    : outputs_(total_size(row_blocks, 0)),
      panels_(outputs_, row_blocks.front().size(1) - kRowTail, at::kChar),
      offsets_(panels_.count() * kPanelWidth),
      scales_(offsets_.size()) {
  const int64_t depth = panels_.depth();
  std::vector<uint8_t> zeros(depth, kByteOffset);
  at::parallel_for(0, panels_.count(), 1, [&](int64_t first, int64_t last) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t top = panel * kPanelWidth;
      const Tensor rows = rows_across(row_blocks, top, top + kPanelWidth);
      panels_.pack(panel, rows.narrow(1, 0, depth).bitwise_xor(kByteOffset).view(at::kChar));
      map_rows(rows_of(quantized_scales(rows)), {},
               {&scales_[top], Format::float32, rows.size(0), 1, 1});
      if (has_int8_products()) {
        multiply_block({zeros.data(), Format::int8, 1, depth, depth},
                       panels_.block(panel, 0, depth),
                       {&offsets_[top], Format::float32, 1, kPanelWidth, kPanelWidth}, false);
      }
    }
    release_products();
  });
}

}  // namespace weft::cpu
