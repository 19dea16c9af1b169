#include "framework/weights/shard_loader.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include "framework/weights/quantized_layer.h"

namespace weft {
namespace {

StoredRows read_rows(TensorSource& source, const std::string& name, at::IntArrayRef shape,
                     Placement placement) {
  return placement.device.is_meta() ? source.outline(name, shape, placement.dtype)
                                    : source.read(name, shape);
}

Tensor values_of(const StoredRows& rows, Placement placement) {
  return placement.device.is_meta()
             ? at::empty({}, placement.options()).expand({rows.height(), rows.width()})
             : rows.values();
}

StoredMatrix read_matrix(TensorSource& source, const MatrixShard& shard, Placement placement) {
  const MatrixSpec& spec = shard.spec();
  std::vector<int64_t> shape = spec.stored_inputs;
  if (shape.empty()) {
    shape = {total_of(spec.input_widths)};
  }
  shape.insert(shape.begin(), spec.output_width);
  StoredMatrix stored;
  std::vector<Tensor> biases;
  for (const std::string& path : spec.paths) {
    const StoredRows weight = read_rows(source, path + ".weight", shape, placement);
    std::ranges::move(shard.own_columns(shard.own_rows(weight)), std::back_inserter(stored.pieces));
    if (spec.bias) {
      const StoredRows bias = read_rows(source, path + ".bias", {spec.output_width}, placement);
      biases.push_back(shard.bias(values_of(bias, placement).flatten()));
    }
  }
  stored.across = stored.pieces.size() / spec.paths.size();
  if (spec.bias) {
    stored.bias = at::cat(biases);
  }
  return stored;
}

}  // namespace

ShardLoader::ShardLoader(TensorSource& source, const Ops& ops, Placement placement,
                         Division division, AttentionChooser choose_attention)
    : source_(&source),
      ops_(&ops),
      placement_(placement),
      division_(std::move(division)),
      store_(ops, placement, division_.keeping),
      choose_attention_(std::move(choose_attention)) {}

Tensor ShardLoader::parameter(const std::string& path, at::IntArrayRef shape) {
  on_read_();
  return store_.hold(values_of(read_rows(*source_, path, shape, placement_), placement_))
      .view(shape);
}

Quantization ShardLoader::quantization(const std::string& path) const {
  return lies_in_a_block(path) ? quantization_ : Quantization::none;
}

std::shared_ptr<const Matrix> ShardLoader::local_matrix(const MatrixShard& shard) {
  const std::string& path = shard.spec().paths.front();
  const auto read = [source = source_, shard, placement = placement_] {
    return read_matrix(*source, shard, placement);
  };
  return large_layers_.matrices[path] =
             store_.hold({read, shard.input_widths(), quantization(path), lies_in_a_block(path)});
}

std::shared_ptr<const Matrix> ShardLoader::matrix(const MatrixSpec& spec) {
  on_read_();
  has_blocks_ = has_blocks_ || lies_in_a_block(spec.paths.front());
  const MatrixShard shard = division_.tensor.shard(spec);
  return shard.connect(local_matrix(shard), *ops_);
}

TableShare ShardLoader::table(const std::string& path, int64_t rows, int64_t width) {
  const MatrixShard shard = division_.tensor.shard({{path}, {rows}, width});
  const ChannelShare own_rows = shard.inputs();
  const ChannelShare columns = shard.outputs();
  const Tensor values = at::empty({own_rows.count, columns.count}, placement_.options());
  store_.count(values);
  // A table may take gigabytes, and what is read stays resident until it is let go.
  constexpr int64_t kValuesAtOnce = 1 << 24;
  int64_t first = own_rows.first;
  for (const Tensor& part : values.split(kValuesAtOnce / width + 1)) {
    on_read_();
    const StoredRows stored = read_rows(*source_, path + ".weight", {rows, width}, placement_)
                                  .rows({first, first + part.size(0)})
                                  .columns({columns.first, columns.first + columns.count});
    ops_->upload(part, values_of(stored, placement_));
    first += part.size(0);
  }
  return large_layers_.tables[path] = {values, own_rows};
}

std::shared_ptr<const AttentionBackend> ShardLoader::attention(const AttentionKind& kind) {
  const auto backend = choose_attention_(kind);
  return division_.bands != nullptr && !kind.cross ? division_.bands->widen(backend) : backend;
}

const Canvas& ShardLoader::canvas() const {
  static const Canvas whole;
  const Canvas* bands = division_.bands;
  return bands != nullptr ? *bands : whole;
}

int64_t ShardLoader::loaded_bytes() const {
  const ShardedWeights* sharded = division_.keeping.sharded;
  return store_.bytes() + (sharded != nullptr ? sharded->stored_bytes() : 0);
}

void ShardLoader::finish() const {
  source_->refuse_leftovers();
  division_.tensor.refuse_unmatched_rules();
}

}  // namespace weft
