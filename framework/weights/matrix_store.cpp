#include "framework/weights/matrix_store.h"

#include "framework/weights/quantized_layer.h"

namespace weft {
namespace {

StoredMatrix with_data(StoredMatrix stored, const std::vector<Tensor>& data) {
  for (size_t i = 0; i < stored.pieces.size(); ++i) {
    stored.pieces[i].data = data.empty() ? Tensor() : data[i];
  }
  return stored;
}

std::vector<Tensor> data_of(const StoredMatrix& stored) {
  std::vector<Tensor> data(stored.pieces.size());
  std::ranges::transform(stored.pieces, data.begin(), &StoredRows::data);
  return data;
}

std::unique_ptr<Matrix> build(const StoredMatrix& stored, const MatrixStore::Layer& layer,
                              const Ops& ops, Placement placement,
                              const QuantizedLayer::Keeper& keep) {
  const MatrixValues values = stored.values(ops, placement);
  return layer.quantization == Quantization::none
             ? keep(values)
             : std::make_unique<QuantizedLayer>(values, layer.input_widths, layer.quantization, ops,
                                                placement, keep);
}

}  // namespace

at::ScalarType MatrixStore::held_dtype(const Tensor& stored) const {
  return stored.scalar_type() == at::kByte ? at::kByte : placement_.dtype;
}

void MatrixStore::count(const Tensor& tensor) {
  if (tensor.defined()) {
    bytes_ += tensor.numel() * static_cast<int64_t>(at::elementSize(held_dtype(tensor)));
  }
}

Tensor MatrixStore::hold(const Tensor& stored) {
  count(stored);
  return uploaded(stored, *ops_, {placement_.device, held_dtype(stored)});
}

std::unique_ptr<Matrix> MatrixStore::hold(const Layer& layer) {
  const StoredMatrix stored = layer.read();
  if (keeping_.streamed != nullptr && layer.is_in_a_block) {
    return stream(layer, stored);
  }
  if (stored.is_packed() && layer.quantization == Quantization::none) {
    return hold_packed(stored);
  }
  return build(stored, layer, *ops_, placement_,
               [this](const MatrixValues& values) { return hold_values(values); });
}

std::unique_ptr<Matrix> MatrixStore::hold_values(const MatrixValues& values) {
  count(values.bias);
  if (keeping_.sharded == nullptr) {
    for (const Tensor& block : values.row_blocks) {
      // Of a quantised row's tail, a matrix keeps only the scale.
      count(values.quantization == Quantization::none
                ? block
                : block.slice(1, 0, int64_t{sizeof(float)} - kRowTail));
    }
    return make_matrix(*ops_, values, placement_);
  }
  return keeping_.sharded->add(
      {{values.row_blocks, held_dtype(values.row_blocks.front())}},
      [ops = ops_, placement = placement_, quantization = values.quantization,
       bias = values.bias.defined() ? values.bias.to(placement_.device)
                                    : Tensor()](const std::vector<Tensor>& whole) {
        return make_matrix(*ops, {whole, bias, quantization}, placement);
      });
}

void MatrixStore::hold_small_parts(StoredMatrix& stored) {
  if (stored.bias.defined()) {
    count(stored.bias);
    stored.bias = stored.bias.to(placement_.device);
  }
  for (StoredRows& piece : stored.pieces) {
    if (piece.scales.defined()) {
      piece.scales = uploaded(piece.scales, *ops_, {placement_.device, at::kFloat});
      bytes_ += static_cast<int64_t>(piece.scales.nbytes());
    }
  }
}

std::unique_ptr<Matrix> MatrixStore::hold_packed(StoredMatrix stored) {
  hold_small_parts(stored);
  const auto make = [ops = ops_, placement = placement_,
                     frame = with_data(stored, {})](const std::vector<Tensor>& data) {
    return ops->matrix(with_data(frame, data).values(*ops, placement), placement);
  };
  std::vector<Tensor> data = data_of(stored);
  if (keeping_.sharded != nullptr) {
    std::vector<ShardedWeights::Part> parts;
    parts.reserve(data.size());
    for (const Tensor& piece : data) {
      parts.push_back({{piece}, held_dtype(piece)});
    }
    return keeping_.sharded->add(parts, make);
  }
  for (Tensor& piece : data) {
    piece = hold(piece);
  }
  return std::make_unique<TransientMatrix>([make, data] { return make(data); });
}

std::unique_ptr<Matrix> MatrixStore::stream(const Layer& layer, StoredMatrix stored) {
  hold_small_parts(stored);
  return keeping_.streamed->add(layer.read, [ops = ops_, placement = placement_, layer,
                                             frame = with_data(stored, {})](
                                                const StoredMatrix& arrived) {
    return build(with_data(frame, data_of(arrived)), layer, *ops, placement,
                 [&](const MatrixValues& values) { return make_matrix(*ops, values, placement); });
  });
}

}  // namespace weft
