#include "framework/weights/shard_loader.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <numeric>

namespace weft {

ShardLoader::ShardLoader(TensorSource& source, const Ops& ops, Placement placement,
                         TensorParallel parallel, AttentionChooser choose_attention)
    : source_(&source),
      ops_(&ops),
      placement_(placement),
      parallel_(std::move(parallel)),
      choose_attention_(std::move(choose_attention)) {}

Tensor ShardLoader::read(const std::string& name, at::IntArrayRef shape) {
  on_read_();
  const Tensor stored = source_->read(name, shape);
  return placement_.device.is_meta() ? at::empty(shape, placement_.options()) : stored;
}

void ShardLoader::count(const Tensor& tensor) {
  loaded_bytes_ += tensor.numel() * static_cast<int64_t>(at::elementSize(placement_.dtype));
}

Tensor ShardLoader::parameter(const std::string& path, at::IntArrayRef shape) {
  const Tensor stored = read(path, shape);
  count(stored);
  return at::empty(shape, placement_.options()).copy_(stored);
}

std::shared_ptr<const Matrix> ShardLoader::matrix(const MatrixSpec& spec) {
  const MatrixShard shard = parallel_.shard(spec);
  std::vector<int64_t> shape = spec.stored_inputs;
  if (shape.empty()) {
    shape = {std::reduce(spec.input_widths.begin(), spec.input_widths.end())};
  }
  shape.insert(shape.begin(), spec.output_width);
  MatrixValues values;
  std::vector<Tensor> biases;
  for (const std::string& path : spec.paths) {
    values.row_blocks.push_back(shard.weight(read(path + ".weight", shape).flatten(1)));
    count(values.row_blocks.back());
    if (spec.bias) {
      biases.push_back(shard.bias(read(path + ".bias", {spec.output_width})));
      count(biases.back());
    }
  }
  if (spec.bias) {
    values.bias = at::cat(biases);
  }
  return shard.connect(ops_->matrix(values, placement_), *ops_);
}

void ShardLoader::finish() const {
  source_->refuse_leftovers();
  parallel_.refuse_unmatched_rules();
}

}  // namespace weft
