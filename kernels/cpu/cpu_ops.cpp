#include "kernels/cpu/cpu_ops.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "kernels/chunk_moments.h"
#include "kernels/cpu/packed_matrix.h"
#include "kernels/cpu/workers.h"
#include "weft/layers/conv.h"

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
                 double eps) {
  Tensor result = at::empty(x.sizes(), x.options());
  for_stretches(x.contiguous(), result, [&](const Rows& in, const Rows& out) {
    normalize_rows(in, {centered, static_cast<float>(eps), gain.from(), shift.from()}, out);
  });
  return result;
}

void map(const Tensor& x, const ColumnMap& map, const Tensor& result) {
  for_stretches(x, result, [&](const Rows& in, const Rows& out) { map_rows(in, map, out); });
}

}  // namespace

std::unique_ptr<Matrix> CpuOps::matrix(const MatrixValues& values, Placement placement) const {
  return std::make_unique<PackedMatrix>(values, placement.dtype);
}

Tensor CpuOps::layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias,
                          double eps) const {
  return normalize(x, /*centered=*/true, Floats(gain), Floats(bias), eps);
}

Tensor CpuOps::rms_norm(const Tensor& x, const Tensor& gain, double eps) const {
  return normalize(x, /*centered=*/false, Floats(gain), Floats(Tensor()), eps);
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
  const Rows all_heads = rows_of(qkv.view({qkv.size(0) * 3 * heads, head_size}));
  const Floats gain(gains);
  const Floats turns(rotation);
  at::parallel_for(0, qkv.size(0), divide_up(kValuesPerTask, heads * head_size),
                   [&](int64_t first, int64_t last) {
                     for (int64_t token = first; token < last; ++token) {
                       for (const int64_t part : {0, 1}) {
                         normalize_and_rotate(all_heads.slice((3 * token + part) * heads, heads),
                                              gain.from(part * head_size), static_cast<float>(eps),
                                              turns.from(token * head_size));
                       }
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
