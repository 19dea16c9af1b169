#include "framework/weights/quantized_layer.h"

#include <ATen/ops/cat.h>
#include <fnmatch.h>

#include "framework/weights/stored_matrix.h"
#include "weft/quantized_rows.h"

namespace weft {

bool lies_in_a_block(const std::string& path) {
  return fnmatch("*.+([0-9])?(.*)", path.c_str(), FNM_EXTMATCH) == 0 && !path.contains("embedder");
}

QuantizedLayer::QuantizedLayer(const MatrixValues& values, std::vector<int64_t> input_widths,
                               Quantization quantization, const Ops& ops, Placement placement,
                               const Keeper& keep)
    : ops_(&ops), quantization_(quantization), widths_(std::move(input_widths)) {
  for (size_t index = 0; index < widths_.size(); ++index) {
    MatrixValues segment{{}, index == 0 ? values.bias : Tensor(), quantization};
    for (const Tensor& block : values.row_blocks) {
      const Tensor stored = block.split_with_sizes(widths_, 1)[index];
      const Tensor weight =
          placement.device.is_cpu() ? stored.to(placement.dtype) : uploaded(stored, ops, placement);
      segment.row_blocks.push_back(ops.quantize(weight, {}, quantization));
    }
    segments_.push_back(keep(segment));
  }
}

Tensor QuantizedLayer::multiply_segment(size_t index, const Tensor& input,
                                        const Epilogue& epilogue) const {
  const int64_t width = widths_[index];
  TORCH_CHECK(input.size(1) == (is_quantized(input) ? quantized_depth(width) + kRowTail : width),
              "a linear layer takes ", width, " channels, and was given ", input.size(1));
  const Tensor rows = is_quantized(input) ? input : ops_->quantize(input, {}, quantization_);
  return segments_[index]->multiply({&rows, 1}, epilogue);
}

Tensor QuantizedLayer::multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const {
  if (inputs.size() != segments_.size()) {
    return multiply(at::cat({inputs.data(), inputs.size()}, 1).split_with_sizes(widths_, 1),
                    epilogue);
  }
  // Segments add up in the residual, unless an activation needs their sum first.
  const bool is_direct = inputs.size() == 1 || epilogue.activation == Activation::none;
  const Tensor sum = multiply_segment(0, inputs[0], is_direct ? epilogue : Epilogue());
  for (size_t index = 1; index < inputs.size(); ++index) {
    multiply_segment(index, inputs[index],
                     {.residual = sum, .gate = is_direct ? epilogue.gate : Tensor()});
  }
  return is_direct ? sum : ops_->finish(sum, epilogue);
}

}  // namespace weft
