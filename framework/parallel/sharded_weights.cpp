#include "framework/parallel/sharded_weights.h"

#include <ATen/ops/empty.h>

#include "framework/parallel/shares.h"
#include "framework/weights/quantized_layer.h"

namespace weft {

class ShardedWeights::Gathered : public Matrix {
 public:
  Gathered(ShardedWeights& owner, Layer& layer) : owner_(&owner), layer_(&layer) {}

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    return owner_->fetch(*layer_)->multiply(inputs, epilogue);
  }

 private:
  ShardedWeights* owner_;
  Layer* layer_;
};

std::unique_ptr<Matrix> ShardedWeights::add(const MatrixValues& values) {
  std::vector<int64_t> heights(values.row_blocks.size());
  std::ranges::transform(values.row_blocks, heights.begin(),
                         [](const Tensor& block) { return block.size(0); });
  const int64_t outputs = total_of(heights);
  const Range own = ranges_of(shares_of(outputs, group_.size()))[group_.rank()];
  const Tensor rows =
      at::empty({own.size(), values.row_blocks.front().size(1)},
                placement_.options().dtype(
                    values.quantization == Quantization::none ? placement_.dtype : at::kByte));
  const std::vector<Range> blocks = ranges_of(heights);
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Range from = blocks[i].part(own);
    const Range to = own.part(blocks[i]);
    ops_->upload(rows.slice(0, to.first, to.last),
                 values.row_blocks[i].slice(0, from.first, from.last));
  }
  const Tensor bias = values.bias.defined() ? values.bias.to(placement_.device) : Tensor();
  layers_.push_back({rows, bias, outputs, values.quantization});
  return std::make_unique<Gathered>(*this, layers_.back());
}

int64_t ShardedWeights::stored_bytes() const {
  size_t bytes = 0;
  for (const Layer& layer : layers_) {
    bytes += layer.rows.nbytes() +
             (layer.bias.defined() ? layer.outputs * at::elementSize(placement_.dtype) : 0);
  }
  return static_cast<int64_t>(bytes);
}

void ShardedWeights::request(Layer& layer) const {
  if (!layer.arriving && !layer.whole) {
    layer.arriving = group_.share(layer.rows, 0, shares_of(layer.outputs, group_.size()));
  }
}

std::shared_ptr<const Matrix> ShardedWeights::fetch(Layer& layer) {
  if (layer.whole) {
    return layer.whole;
  }
  request(layer);
  std::shared_ptr<const Matrix> whole = make_matrix(
      *ops_, {{std::exchange(layer.arriving, {})->joined(0)}, layer.bias, layer.quantization},
      placement_);
  if (in_use_ != nullptr) {
    in_use_->push_back(&layer);
    layer.whole = whole;
  }
  return whole;
}

void ShardedWeights::in_block(int64_t block, const std::function<void()>& run) {
  for (const int64_t coming : {block, block + 1}) {
    for (Layer* layer : used_by_[coming]) {
      request(*layer);
    }
  }
  in_use_ = &used_by_[block];
  in_use_->clear();
  run();
  for (Layer* layer : *std::exchange(in_use_, nullptr)) {
    layer->whole.reset();
  }
}

}  // namespace weft
