#include "framework/planning/dry_ops.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "weft/quantized_rows.h"

namespace weft {
namespace {

constexpr int64_t kTileSide = 128;

int64_t tiles_along(int64_t length) { return divide_up(length, kTileSide); }

size_t bytes_of(const Tensor& x) { return x.numel() * x.element_size(); }

/// A new tensor like `x`, whose last axis must be as long as `vector`.
Tensor like(const Tensor& x, const Tensor& vector) {
  TORCH_CHECK(!vector.defined() || vector.size(-1) == x.size(-1), "a layer for ", vector.size(-1),
              " channels was given ", x.size(-1));
  return at::empty_like(x);
}

/// The time of [rows, depth] by [depth, outputs].
Tensor product(Timeline& timeline, int64_t rows, int64_t depth, const Tensor& weight,
               const std::function<Tensor()>& allocate) {
  const Hardware& hardware = timeline.hardware();
  const int64_t outputs = weight.size(0);
  return timeline.compute(2.0 * static_cast<double>(rows * outputs * depth),
                          hardware.in_format(hardware.product_rate, weight.scalar_type()),
                          tiles_along(rows) * tiles_along(outputs), bytes_of(weight), allocate);
}

class DryMatrix : public Matrix {
 public:
  DryMatrix(Timeline& timeline, Tensor weight, Placement placement)
      : timeline_(&timeline), weight_(std::move(weight)), placement_(placement) {}

  Tensor multiply(std::span<const Tensor> inputs, const Epilogue& epilogue) const override {
    int64_t depth = 0;
    for (const Tensor& input : inputs) {
      depth += input.size(1);
    }
    TORCH_CHECK(depth == weight_.size(1), "a linear layer takes ", weight_.size(1),
                " channels, and was given ", depth);
    const std::array shape = {inputs.front().size(0), weight_.size(0)};
    const Tensor& residual = epilogue.residual;
    TORCH_CHECK(!residual.defined() || residual.sizes() == shape, "a linear layer gives ",
                at::IntArrayRef(shape), " to a residual of ", residual.sizes());
    TORCH_CHECK(!epilogue.gate.defined() || epilogue.gate.size(-1) == shape[1],
                "a gate does not have its layer's ", shape[1], " channels");
    if (residual.defined() && !timeline_->hardware().is_cpu) {
      timeline_->stream(3 * bytes_of(residual));  // a kernel of its own there
    }
    const Tensor& given = residual.defined() ? residual : epilogue.room;
    return product(
        *timeline_, shape[0], depth - (is_quantized(weight_) ? kRowTail : 0), weight_,
        [&] { return given.defined() ? given : at::empty(shape, placement_.options()); });
  }

 private:
  Timeline* timeline_;
  Tensor weight_;
  Placement placement_;
};

class DryConvolution : public Convolution {
 public:
  DryConvolution(Timeline& timeline, Tensor weight)
      : timeline_(&timeline), weight_(std::move(weight)) {}

  Tensor apply(std::span<const Band> frames, const Tensor& residual) const override {
    const Tensor& x = frames.back().rows;
    const int64_t side = weight_.size(3);
    const std::array shape = {int64_t{1}, weight_.size(0), x.size(2) + 1 - side % 2,
                              x.size(3) + 1 - side % 2};
    return product(*timeline_, shape[2] * shape[3], std::ssize(frames) * x.size(1) * side * side,
                   weight_, [&] {
                     return residual.defined()
                                ? residual
                                : at::empty(shape, x.options(), at::MemoryFormat::ChannelsLast);
                   });
  }

 private:
  Timeline* timeline_;
  Tensor weight_;
};

}  // namespace

std::unique_ptr<Matrix> DryOps::matrix(const MatrixValues& values, Placement placement) const {
  const Tensor& first = values.row_blocks.front();
  int64_t outputs = 0;
  for (const Tensor& block : values.row_blocks) {
    outputs += block.size(0);
  }
  // As in PlainMatrix, what is already on a GPU is not copied.
  const bool in_place =
      !timeline_->hardware().is_cpu && outputs == first.size(0) && first.is_contiguous();
  return std::make_unique<DryMatrix>(
      *timeline_,
      in_place ? first
               : at::empty({outputs, first.size(1)},
                           is_quantized(first) ? first.options() : placement.options()),
      placement);
}

Tensor DryOps::quantize(const Tensor& x, const Prologue& /*prologue*/,
                        Quantization /*quantization*/) const {
  return quantized_like(x);
}

Arrival DryOps::fetch(const Tensor& source, at::Device /*device*/) const {
  return [arrived = at::empty(source.sizes(), source.options())] { return arrived; };
}

Tensor DryOps::unpack(const PackedRows& rows, at::ScalarType dtype) const {
  return at::empty({rows.bytes.size(0), rows.width()}, rows.bytes.options().dtype(dtype));
}

std::unique_ptr<Convolution> DryOps::convolution(const Tensor& weight,
                                                 const Tensor& /*bias*/) const {
  return std::make_unique<DryConvolution>(*timeline_, weight);
}

Tensor DryOps::layer_norm(const Tensor& x, const Tensor& gain, const Tensor& /*bias*/,
                          double /*eps*/) const {
  return like(x, gain);
}

Tensor DryOps::rms_norm(const Tensor& x, const Tensor& gain, double /*eps*/) const {
  return like(x, gain);
}

Tensor DryOps::rms_affine(const Tensor& x, const Tensor& gain, const Tensor& /*shift*/,
                          double /*eps*/, Activation /*activation*/) const {
  return like(x, gain);
}

Tensor DryOps::norm_modulate(const Tensor& x, const Tensor& /*shift*/, const Tensor& scale,
                             double /*eps*/) const {
  return like(x, scale);
}

void DryOps::gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const {
  TORCH_CHECK(residual.sizes() == x.sizes() && (!gate.defined() || gate.size(-1) == x.size(-1)),
              "a layer gives ", x.sizes(), " to a residual of ", residual.sizes());
  timeline_->stream(3 * bytes_of(x));
}

Tensor DryOps::activate(const Tensor& x, Activation activation) const {
  return activation == Activation::none ? x : at::empty_like(x);
}

void DryOps::qk_norm_rope(const Tensor& qkv, const Tensor& /*gains*/, const Tensor& rotation,
                          double /*eps*/) const {
  TORCH_CHECK(rotation.size(0) == qkv.size(0), qkv.size(0), " tokens have ", rotation.size(0),
              " positions");
  timeline_->stream(4 * bytes_of(qkv) / 3);
}

Tensor DryOps::sum_squares(const Tensor& x) const {
  timeline_->stream(bytes_of(x));
  return at::empty({x.size(0), x.size(1)}, x.options().dtype(at::kFloat));
}

void DryOps::scale_and_rotate(const Tensor& x, const Tensor& /*factors*/, const Tensor& /*gains*/,
                              const Tensor& rotation) const {
  TORCH_CHECK(!rotation.defined() || rotation.size(0) == x.size(0), x.size(0), " tokens have ",
              rotation.size(0), " positions");
  timeline_->stream(2 * bytes_of(x));
}

Tensor DryOps::channel_moments(const Tensor& x) const {
  timeline_->stream(bytes_of(x));
  return at::empty({2, x.size(1)}, x.options().dtype(at::kFloat));
}

Tensor DryOps::scale_channels(const Tensor& x, const Tensor& /*scale*/, const Tensor& /*shift*/,
                              Activation /*activation*/) const {
  return at::empty_like(x);
}

Tensor DryAttention::attend(const AttentionInputs& inputs) const {
  const Hardware& hardware = timeline_->hardware();
  const Tensor& query = inputs.query;
  if (key_counts_ != nullptr) {
    key_counts_->insert(inputs.key.size(0));
  }
  // A CPU packs the keys and values, and has a backend that takes a text's padding as one key.
  const int64_t keys =
      inputs.key.size(0) - (hardware.is_cpu ? std::max<int64_t>(inputs.padding - 1, 0) : 0);
  const Tensor packed =
      at::empty({hardware.is_cpu ? 2 * keys : 0, query.size(1), query.size(2)}, query.options());
  return timeline_->compute(4.0 * static_cast<double>(query.numel()) * static_cast<double>(keys),
                            hardware.in_format(hardware.attention_rate, query.scalar_type()),
                            tiles_along(query.size(0)) * query.size(1),
                            2 * (bytes_of(query) + bytes_of(inputs.key)),
                            [&] { return at::empty(query.sizes(), query.options()); });
}

std::optional<PartialAttention> DryAttention::attend_partly(const AttentionInputs& inputs) const {
  const Tensor& query = inputs.query;
  return PartialAttention{
      attend(inputs), at::empty({query.size(0), query.size(1)}, query.options().dtype(at::kFloat))};
}

}  // namespace weft
