#include "kernels/cpu/cpu_ops.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <future>

#include "kernels/chunk_moments.h"
#include "kernels/cpu/packed_convolution.h"
#include "kernels/cpu/packed_matrix.h"
#include "kernels/cpu/vector_unpacking.h"
#include "kernels/cpu/workers.h"
#include "kernels/page_advice.h"
#include "weft/layers/conv.h"
#include "weft/quantized_rows.h"

namespace weft::cpu {
namespace {

constexpr int64_t kValuesPerTask = 1 << 15;

/// Runs `work(in rows, out rows)` on stretches of rows, in parallel.
template <class Work>
void for_stretches(const Tensor& in, const Tensor& out, const Work& work) {
  TORCH_CHECK(in.sizes() == out.sizes(), "shapes differ: ", in.sizes(), " and ", out.sizes());
  const Rows from = rows_of(in);
  const Rows to = rows_of(out);
  at::parallel_for(0, from.count, divide_up(kValuesPerTask, from.width),
                   [&](int64_t first, int64_t last) {
                     work(from.slice(first, last - first), to.slice(first, last - first));
                   });
}

Tensor normalize(const Tensor& x, bool centered, const Floats& gain, const Floats& shift,
                 double eps, Activation activation = Activation::none) {
  Tensor result = at::empty(x.sizes(), x.options());
  for_stretches(x.contiguous(), result, [&](const Rows& in, const Rows& out) {
    normalize_rows(in, {centered, static_cast<float>(eps), gain.from(), shift.from(), activation},
                   out);
  });
  return result;
}

/// Runs `work(token, its parts)` for x: [tokens, parts, width], in parallel.
template <class Work>
void for_tokens(const Tensor& x, const Work& work) {
  const Rows tokens = rows_of(x.view({x.size(0), x.size(1) * x.size(2)}));
  const int64_t width = x.size(2);
  at::parallel_for(0, tokens.count, divide_up(kValuesPerTask, tokens.width),
                   [&](int64_t first, int64_t last) {
                     for (int64_t token = first; token < last; ++token) {
                       work(token, Rows{tokens.slice(token, 1).data, tokens.format,
                                        tokens.width / width, width, width});
                     }
                   });
}

void map(const Tensor& x, const ColumnMap& map, const Tensor& result) {
  for_stretches(x, result, [&](const Rows& in, const Rows& out) { map_rows(in, map, out); });
}

}  // namespace

std::unique_ptr<Matrix> CpuOps::matrix(const MatrixValues& values, Placement placement) const {
  return std::make_unique<PackedMatrix>(values, placement.dtype);
}

std::unique_ptr<Matrix> CpuOps::quantized_matrix(const MatrixValues& values,
                                                 Placement placement) const {
  if (values.quantization != Quantization::int8) {
    return Ops::quantized_matrix(values, placement);
  }
  return std::make_unique<QuantizedMatrix>(values, placement.dtype);
}

Tensor CpuOps::quantize(const Tensor& x, const Prologue& prologue,
                        Quantization quantization) const {
  using Kind = Prologue::Norm;
  if (quantization != Quantization::int8) {
    return Ops::quantize(x, prologue, quantization);
  }
  const Floats gain(prologue.norm == Kind::modulated ? prologue.gain.to(at::kFloat) + 1
                                                     : prologue.gain);
  const Floats shift(prologue.shift);
  const Norm norm{prologue.norm != Kind::rms, static_cast<float>(prologue.eps), gain.from(),
                  shift.from(), prologue.activation};
  const bool norms = prologue.norm != Kind::none;
  const ColumnMap map{.activation = norms ? Activation::none : prologue.activation};

  const Tensor values = x.contiguous();
  Tensor result = quantized_like(x);
  at::parallel_for(0, x.size(0), divide_up(kValuesPerTask, x.size(1)),
                   [&](int64_t first, int64_t last) {
                     Quantizer(x.size(1)).run(rows_of(values).slice(first, last - first), map,
                                              norms ? &norm : nullptr,
                                              rows_of(result).slice(first, last - first));
                   });
  return result;
}

Arrival CpuOps::fetch(const Tensor& source, at::Device device) const {
  constexpr size_t kWorthAThread = 1 << 20;
  if (source.nbytes() < kWorthAThread) {
    return Ops::fetch(source, device);
  }
  const auto read = std::async(std::launch::async, [source] {
                      advise_pages(bytes_spanned_by(source), MADV_POPULATE_READ);
                    }).share();
  return [source, read] {
    read.wait();
    return source;
  };
}

Tensor CpuOps::unpack(const PackedRows& rows, at::ScalarType dtype) const {
  Tensor result = at::empty({rows.bytes.size(0), rows.width()}, dtype);
  const Floats scales(rows.scales);
  at::parallel_for(0, result.size(0), divide_up(kValuesPerTask, rows.width()),
                   [&](int64_t first, int64_t last) {
                     unpack_rows(rows_of(rows.bytes).slice(first, last - first), rows.packing,
                                 scales.from(first), rows_of(result).slice(first, last - first));
                   });
  return result;
}

std::unique_ptr<Convolution> CpuOps::convolution(const Tensor& weight, const Tensor& bias) const {
  return std::make_unique<PackedConvolution>(weight, bias);
}

Tensor CpuOps::layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                          double eps) const {
  return normalize(x, /*centered=*/true, Floats(gain), Floats(bias), eps);
}

Tensor CpuOps::rms_norm(const Tensor& x, const Tensor& gain, double eps) const {
  return rms_affine(x, gain, {}, eps, Activation::none);
}

Tensor CpuOps::rms_affine(const Tensor& x, const Tensor& gain, const Tensor& shift, double eps,
                          Activation activation) const {
  return normalize(x, /*centered=*/false, Floats(gain), Floats(shift), eps, activation);
}

Tensor CpuOps::norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                             double eps) const {
  return layer_norm(x, scale.to(at::kFloat) + 1, shift, eps);
}

void CpuOps::gated_add(const Tensor& residual, const Tensor& gate, const Tensor& x) const {
  map(x.type_as(residual).contiguous(), {.gate = Floats(gate).from(), .accumulate = true},
      residual);
}

void CpuOps::qk_norm_rope(const Tensor& qkv, const Tensor& gains, const Tensor& rotation,
                          double eps) const {
  const int64_t heads = qkv.size(2);
  const int64_t head_size = qkv.size(3);
  TORCH_CHECK(rotation.sizes() == at::IntArrayRef({qkv.size(0), head_size}), "the rotation is ",
              rotation.sizes(), " for heads of ", qkv.sizes());
  const Floats gain(gains);
  const Floats turns(rotation);
  for_tokens(qkv.view({qkv.size(0), 3 * heads, head_size}), [&](int64_t token, const Rows& all) {
    for (const int64_t part : {0, 1}) {
      normalize_and_rotate(all.slice(part * heads, heads), gain.from(part * head_size),
                           static_cast<float>(eps), turns.from(token * head_size));
    }
  });
}

Tensor CpuOps::sum_squares(const Tensor& x) const {
  Tensor result = at::empty({x.size(0), x.size(1)}, at::kFloat);
  auto* sums = result.data_ptr<float>();
  for_tokens(x, [&](int64_t token, const Rows& parts) {
    sum_row_squares(parts, sums + token * parts.count);
  });
  return result;
}

void CpuOps::scale_and_rotate(const Tensor& x, const Tensor& factors, const Tensor& gains,
                              const Tensor& rotation) const {
  const int64_t period = rotation.defined() ? rotation.size(1) : x.size(2);
  TORCH_CHECK(!rotation.defined() || (rotation.size(0) == x.size(0) && x.size(2) % period == 0),
              "the rotation is ", rotation.sizes(), " for ", x.sizes());
  const Floats factor(factors);
  const Floats gain(gains);
  const Floats turns(rotation);
  for_tokens(x, [&](int64_t token, const Rows& parts) {
    for (int64_t part = 0; part < parts.count; ++part) {
      scale_and_rotate_rows(
          {parts.slice(part, 1).data, parts.format, parts.width / period, period, period},
          *factor.from(token * parts.count + part), gain.from(part * parts.width),
          turns.from(token * period));
    }
  });
}

Tensor CpuOps::channel_moments(const Tensor& x) const {
  constexpr int64_t kRun = 256;  // short enough to stay in cache for the second pass
  const Rows pixels = rows_of(pixels_as_tokens(x));
  const Tensor moments = at::empty({divide_up(pixels.count, kRun), 2, pixels.width}, at::kFloat);
  at::parallel_for(0, moments.size(0), 1, [&](int64_t first, int64_t last) {
    for (int64_t run = first; run < last; ++run) {
      float* means = moments.data_ptr<float>() + run * 2 * pixels.width;
      column_moments(pixels.slice(run * kRun, std::min(kRun, pixels.count - run * kRun)), means,
                     means + pixels.width);
    }
  });
  return merge_moments(moments, kRun, pixels.count);
}

Tensor CpuOps::scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                              Activation activation) const {
  Tensor result = at::empty_like(x);
  map(pixels_as_tokens(x),
      {.scale = Floats(scale).from(), .shift = Floats(shift).from(), .activation = activation},
      pixels_as_tokens(result));
  return result;
}

}  // namespace weft::cpu
