#include "framework/parallel/sharded_weights.h"

#include <ATen/ops/empty.h>

#include "framework/weights/stored_matrix.h"

namespace weft {

ShardedWeights::Shard ShardedWeights::own_rows(const Part& part) const {
  std::vector<int64_t> heights(part.row_blocks.size());
  std::ranges::transform(part.row_blocks, heights.begin(),
                         [](const Tensor& block) { return block.size(0); });
  const std::vector<int64_t> shares = shares_of(total_of(heights), group_.size());
  const Range own = ranges_of(shares)[group_.rank()];
  const Tensor rows = at::empty({own.size(), part.row_blocks.front().size(1)},
                                Placement{device_, part.dtype}.options());
  const std::vector<Range> blocks = ranges_of(heights);
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Range from = blocks[i].part(own);
    const Range to = own.part(blocks[i]);
    ops_->upload(rows.slice(0, to.first, to.last),
                 part.row_blocks[i].slice(0, from.first, from.last));
  }
  return {rows, shares};
}

std::unique_ptr<Matrix> ShardedWeights::add(const std::vector<Part>& parts, Maker make) {
  Layer& layer = layers_.emplace_back(Layer{{}, std::move(make)});
  for (const Part& part : parts) {
    stored_bytes_ += static_cast<int64_t>(layer.shards.emplace_back(own_rows(part)).rows.nbytes());
  }
  return std::make_unique<TransientMatrix>([this, &layer] { return fetch(layer); });
}

void ShardedWeights::request(Layer& layer) const {
  if (layer.arriving.empty() && !layer.whole) {
    for (const Shard& shard : layer.shards) {
      layer.arriving.push_back(group_.share(shard.rows, 0, shard.heights));
    }
  }
}

std::shared_ptr<const Matrix> ShardedWeights::fetch(Layer& layer) {
  if (layer.whole) {
    return layer.whole;
  }
  request(layer);
  std::vector<Tensor> parts;
  for (Transfer& transfer : std::exchange(layer.arriving, {})) {
    parts.push_back(transfer.joined(0));
  }
  std::shared_ptr<const Matrix> whole = layer.make(parts);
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
