#include "framework/weights/shard_loader.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <numeric>

#include "framework/weights/quantized_layer.h"
#include "weft/quantized_rows.h"

namespace weft {

ShardLoader::ShardLoader(TensorSource& source, const Ops& ops, Placement placement,
                         Division division, AttentionChooser choose_attention)
    : source_(&source),
      ops_(&ops),
      placement_(placement),
      division_(std::move(division)),
      choose_attention_(std::move(choose_attention)) {}

Tensor ShardLoader::read(const std::string& name, at::IntArrayRef shape) {
  on_read_();
  if (!placement_.device.is_meta()) {
    return source_->read(name, shape);
  }
  source_->check(name, shape);
  return at::empty({}, placement_.options())
      .expand(shape);  // like a mapped file, it takes no memory
}

void ShardLoader::count(const Tensor& tensor) {
  loaded_bytes_ +=
      tensor.numel() *
      (is_quantized(tensor) ? 1 : static_cast<int64_t>(at::elementSize(placement_.dtype)));
}

Tensor ShardLoader::parameter(const std::string& path, at::IntArrayRef shape) {
  const Tensor stored = read(path, shape);
  count(stored);
  Tensor placed = at::empty(shape, placement_.options());
  ops_->upload(placed, stored);
  return placed;
}

Quantization ShardLoader::quantization(const std::string& path) const {
  return lies_in_a_block(path) ? quantization_ : Quantization::none;
}

std::unique_ptr<Matrix> ShardLoader::keep(const MatrixValues& values) {
  if (division_.stored != nullptr) {
    return division_.stored->add(values);
  }
  for (const Tensor& block : values.row_blocks) {
    count(block);
  }
  if (values.bias.defined()) {
    count(values.bias);
  }
  return make_matrix(*ops_, values, placement_);
}

std::shared_ptr<const Matrix> ShardLoader::matrix(const MatrixSpec& spec) {
  const MatrixShard shard = division_.tensor.shard(spec);
  std::vector<int64_t> shape = spec.stored_inputs;
  if (shape.empty()) {
    shape = {std::reduce(spec.input_widths.begin(), spec.input_widths.end())};
  }
  shape.insert(shape.begin(), spec.output_width);
  MatrixValues values;
  std::vector<Tensor> biases;
  for (const std::string& path : spec.paths) {
    values.row_blocks.push_back(shard.weight(read(path + ".weight", shape).flatten(1)));
    if (spec.bias) {
      biases.push_back(shard.bias(read(path + ".bias", {spec.output_width})));
    }
  }
  if (spec.bias) {
    values.bias = at::cat(biases);
  }
  has_blocks_ = has_blocks_ || lies_in_a_block(spec.paths.front());
  const Quantization format = quantization(spec.paths.front());
  if (format == Quantization::none) {
    return shard.connect(keep(values), *ops_);
  }
  const auto keep_segment = [this](const MatrixValues& segment) { return keep(segment); };
  return shard.connect(std::make_unique<QuantizedLayer>(values, shard.input_widths(), format, *ops_,
                                                        placement_, keep_segment),
                       *ops_);
}

TableShare ShardLoader::table(const std::string& path, int64_t rows, int64_t width) {
  const MatrixShard shard = division_.tensor.shard({{path}, {rows}, width});
  const ChannelShare own_rows = shard.inputs();
  const ChannelShare columns = shard.outputs();
  const Tensor values = at::empty({own_rows.count, columns.count}, placement_.options());
  count(values);
  // A table may take gigabytes, and what is read stays resident until it is let go.
  constexpr int64_t kValuesAtOnce = 1 << 24;
  int64_t first = own_rows.first;
  for (const Tensor& part : values.split(kValuesAtOnce / width + 1)) {
    ops_->upload(part, read(path + ".weight", {rows, width})
                           .narrow(0, first, part.size(0))
                           .narrow(1, columns.first, columns.count));
    first += part.size(0);
  }
  return {values, own_rows};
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
  return loaded_bytes_ + (division_.stored != nullptr ? division_.stored->stored_bytes() : 0);
}

void ShardLoader::finish() const {
  source_->refuse_leftovers();
  division_.tensor.refuse_unmatched_rules();
}

}  // namespace weft
