#include "kernels/cpu/panels.h"

#include <ATen/native/CPUBlas.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cstring>

#include "kernels/cpu/workers.h"

namespace weft::cpu {
namespace {

bool probe_bfloat16_products() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx512bf16")) {
    return false;  // oneDNN would emulate them, more slowly than float32
  }
  try {
    // oneDNN may have been built without its micro-kernel, or held to older instructions.
    const Tensor zeros = at::zeros({kDepthUnit, kPanelWidth}, at::kBFloat16);
    const Scratch sums(Format::float32, 1, kPanelWidth);
    multiply_block(rows_of(zeros).block(0, 1, 0, kDepthUnit), rows_of(zeros), sums, false);
    release_products();
    return true;
  } catch (const std::exception&) {
    return false;
  }
#else
  return false;
#endif
}

struct Strided {
  const char* data;
  int64_t outputs;
  int64_t depth;
  int64_t output_stride;  // in bytes
  int64_t depth_stride;
};

/// Transposes units of kBytes, a cache line of each source row at a time.
template <size_t kBytes>
void transpose(const Strided from, char* to) {
  constexpr int64_t kRun = 64 / kBytes;
  for (int64_t start = 0; start < from.depth; start += kRun) {
    const int64_t end = std::min(start + kRun, from.depth);
    for (int64_t output = 0; output < from.outputs; ++output) {
      for (int64_t k = start; k < end; ++k) {
        std::memcpy(to + (k * kPanelWidth + output) * kBytes,
                    from.data + output * from.output_stride + k * from.depth_stride, kBytes);
      }
    }
  }
}

/// Writes 16-bit values from row `first` on, so that each output's rows 2k and 2k + 1 are adjacent.
void interleave(const Strided from, int64_t first, uint32_t* to) {
  const int64_t step = from.output_stride / 2;
  for (int64_t k = first; k < from.depth; k += 2) {
    const auto* even = reinterpret_cast<const uint16_t*>(from.data + k * from.depth_stride);
    const bool has_odd = k + 1 < from.depth;
    const uint16_t* odd = has_odd ? even + from.depth_stride / 2 : even;
    const uint32_t mask = has_odd ? 0xFFFFFFFF : 0xFFFF;
    uint32_t* pairs = to + k / 2 * kPanelWidth;
    for (int64_t output = 0; output < from.outputs; ++output) {
      pairs[output] = (even[output * step] | uint32_t{odd[output * step]} << 16) & mask;
    }
  }
}

}  // namespace

bool has_bfloat16_products() {
  static const bool native = probe_bfloat16_products();
  return native;
}

at::ScalarType operand_dtype(at::ScalarType dtype) {
  return dtype == at::kBFloat16 && has_bfloat16_products() ? at::kBFloat16 : at::kFloat;
}

Panels::Panels(int64_t outputs, int64_t depth, at::ScalarType dtype)
    : storage_(at::empty(
          {divide_up(outputs, kPanelWidth), round_up(depth, kDepthUnit), kPanelWidth}, dtype)),
      rows_(rows_of(storage_.flatten(0, 1))) {}

void Panels::pack(int64_t panel, const Tensor& source) {
  const int64_t size = source.element_size();
  const Strided from{static_cast<const char*>(source.const_data_ptr()), source.size(0),
                     source.size(1), source.stride(0) * size, source.stride(1) * size};
  auto* to = static_cast<char*>(block(panel, 0, depth()).data);
  if (from.outputs < kPanelWidth || from.depth < depth()) {
    std::memset(to, 0, depth() * kPanelWidth * size);
  }
  if (dtype() == at::kFloat) {
    transpose<4>(from, to);
  } else if (operand_dtype(dtype()) == at::kFloat) {
    transpose<2>(from, to);
  } else {
    // Where a pair lies together in the source, it moves as one unit.
    const int64_t pairs = from.depth_stride == size ? from.depth / 2 : 0;
    transpose<4>({from.data, from.outputs, pairs, from.output_stride, 2 * size}, to);
    interleave(from, 2 * pairs, reinterpret_cast<uint32_t*>(to));
  }
}

Rows Panels::block(int64_t panel, int64_t first, int64_t depth) const {
  return rows_.slice(panel * this->depth() + first, depth);
}

void multiply_block(const Rows& left, const Rows& block, const Rows& sums, bool accumulate) {
  const auto multiply = [&]<class T>(const T* left_data) {
    at::native::cpublas::brgemm(left.count, sums.width, block.count, left.stride, kPanelWidth,
                                sums.stride, accumulate, left_data,
                                static_cast<const T*>(block.data), static_cast<float*>(sums.data),
                                /*is_vnni=*/sizeof(T) == 2);
  };
  if (left.format == Format::bfloat16) {
    multiply(static_cast<const at::BFloat16*>(left.data));
  } else {
    multiply(static_cast<const float*>(left.data));
  }
}

void release_products() {
  at::native::cpublas::brgemm_release(at::native::cpublas::could_pack(at::kBFloat16));
}

}  // namespace weft::cpu
