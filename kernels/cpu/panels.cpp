#include "kernels/cpu/panels.h"

#include <ATen/native/CPUBlas.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cstring>

#include "kernels/cpu/workers.h"

namespace weft::cpu {
namespace {

/// oneDNN may have been built without its micro-kernel, or held to older instructions.
[[maybe_unused]] bool can_multiply(at::ScalarType dtype) {
  try {
    const Tensor zeros = at::zeros({kDepthUnit, kPanelWidth}, dtype);
    const Scratch sums(Format::float32, 1, kPanelWidth);
    multiply_block(rows_of(zeros).block(0, 1, 0, kDepthUnit), rows_of(zeros), sums, false);
    release_products();
    return true;
  } catch (const std::exception&) {
    return false;
  }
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

/// The same for units of 4 bytes that lie together, in squares of four by four.
void transpose_words(const Strided from, char* to) {
  using Four = uint32_t __attribute__((vector_size(16), aligned(1), may_alias));
  constexpr int64_t kRun = 16;
  constexpr int64_t kPrefetchBytes = 256;  // the processor cannot follow so many rows
  const bool has_squares = from.depth_stride == 4 && from.outputs % 4 == 0;
  const int64_t depth = has_squares ? from.depth / kRun * kRun : 0;
  for (int64_t start = 0; start < depth; start += kRun) {
    for (int64_t output = 0; output < from.outputs; output += 4) {
      const char* first = from.data + output * from.output_stride + start * 4;
      for (int64_t i = 0; i < 4; ++i) {
        __builtin_prefetch(first + i * from.output_stride + kPrefetchBytes, 0, 2);
      }
      for (int64_t k = 0; k < kRun; k += 4) {
        const auto row = [&](int64_t i) -> Four {
          return *reinterpret_cast<const Four*>(first + i * from.output_stride + k * 4);
        };
        const Four a = row(0);
        const Four b = row(1);
        const Four c = row(2);
        const Four d = row(3);
        const auto low = [](Four x, Four y) { return Four{x[0], y[0], x[1], y[1]}; };
        const auto high = [](Four x, Four y) { return Four{x[2], y[2], x[3], y[3]}; };
        auto* column = reinterpret_cast<Four*>(to + ((start + k) * kPanelWidth + output) * 4);
        column[0] = low(low(a, c), low(b, d));
        column[kPanelWidth / 4] = high(low(a, c), low(b, d));
        column[kPanelWidth / 2] = low(high(a, c), high(b, d));
        column[3 * kPanelWidth / 4] = high(high(a, c), high(b, d));
      }
    }
  }
  transpose<4>({from.data + depth * 4, from.outputs, from.depth - depth, from.output_stride,
                from.depth_stride},
               to + depth * kPanelWidth * 4);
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

// Without the instructions, oneDNN would emulate them, more slowly than float32.
#ifdef __x86_64__
bool has_bfloat16_products() {
  static const bool native = __builtin_cpu_supports("avx512bf16") && can_multiply(at::kBFloat16);
  return native;
}

bool has_int8_products() {
  static const bool native = __builtin_cpu_supports("avx512vnni") && can_multiply(at::kChar);
  return native;
}
#else
bool has_bfloat16_products() { return false; }
bool has_int8_products() { return false; }
#endif

at::ScalarType operand_dtype(at::ScalarType dtype) {
  const bool native = (dtype == at::kBFloat16 && has_bfloat16_products()) ||
                      (dtype == at::kChar && has_int8_products());
  return native ? dtype : at::kFloat;
}

Tensor rows_across(const std::vector<Tensor>& blocks, int64_t first, int64_t last) {
  std::vector<Tensor> parts;
  for (const Tensor& block : blocks) {
    if (first < block.size(0) && last > 0) {
      parts.push_back(block.slice(0, std::max<int64_t>(first, 0), last));
    }
    first -= block.size(0);
    last -= block.size(0);
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts);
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
    transpose_words(from, to);
  } else if (operand_dtype(dtype()) == at::kFloat) {
    (size == 2 ? transpose<2> : transpose<1>)(from, to);
  } else if (size == 1) {  // quantised rows are contiguous, and whole fours deep
    transpose_words({from.data, from.outputs, from.depth / 4, from.output_stride, 4}, to);
  } else {
    // Where a pair lies together in the source, it moves as one unit.
    const int64_t pairs = from.depth_stride == size ? from.depth / 2 : 0;
    transpose_words({from.data, from.outputs, pairs, from.output_stride, 2 * size}, to);
    interleave(from, 2 * pairs, reinterpret_cast<uint32_t*>(to));
  }
}

Rows Panels::block(int64_t panel, int64_t first, int64_t depth) const {
  return rows_.slice(panel * this->depth() + first, depth);
}

void multiply_block(const Rows& left, const Rows& block, const Rows& sums, bool accumulate) {
  const auto multiply = [&]<class Left, class Right, class Sum>(Left /*left*/, Right /*right*/,
                                                                Sum /*sum*/) {
    at::native::cpublas::brgemm(left.count, sums.width, block.count, left.stride, kPanelWidth,
                                sums.stride, accumulate, static_cast<const Left*>(left.data),
                                static_cast<const Right*>(block.data), static_cast<Sum*>(sums.data),
                                /*is_vnni=*/sizeof(Left) < 4);
  };
  if (left.format == Format::int8) {
    multiply(uint8_t(), int8_t(), int32_t());
  } else if (left.format == Format::bfloat16) {
    multiply(at::BFloat16(), at::BFloat16(), float());
  } else {
    multiply(float(), float(), float());
  }
}

void release_products() {
  at::native::cpublas::brgemm_release(at::native::cpublas::could_pack(at::kBFloat16));
}

}  // namespace weft::cpu
