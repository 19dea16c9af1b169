#include "kernels/cpu/vector_math.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/vector_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// The arguments are copies, so that the compiler knows that stores do not change them.
template <class In, class Out>
void map_typed(const In* from, const Rows in, const ColumnMap map, Out* to, int64_t out_stride) {
  for (int64_t row = 0; row < in.count; ++row, from += in.stride, to += out_stride) {
    for_lanes(in.width, [&](auto d, int64_t i) HWY_ATTR {
      auto x = load(d, from + i);
      if (map.scale != nullptr) {
        x = hn::Mul(x, load(d, map.scale + i));
      }
      if (map.shift != nullptr) {
        x = hn::Add(x, load(d, map.shift + i));
      }
      x = activate(d, x, map.activation);
      if (map.gate != nullptr) {
        x = hn::Mul(x, load(d, map.gate + i));
      }
      store(d, map.accumulate ? hn::Add(x, load(d, to + i)) : x, to + i);
    });
  }
}

void map_rows(const Rows& in, const ColumnMap& map, const Rows& out) {
  with_type(
      in.format == Format::float32 ? out.format : in.format, nullptr,
      [&]<class T>(T* /*type*/) HWY_ATTR {
        if (in.format == out.format) {
          map_typed(static_cast<T*>(in.data), in, map, static_cast<T*>(out.data), out.stride);
        } else if (in.format == Format::float32) {
          map_typed(static_cast<float*>(in.data), in, map, static_cast<T*>(out.data), out.stride);
        } else {
          map_typed(static_cast<T*>(in.data), in, map, static_cast<float*>(out.data), out.stride);
        }
      });
}

template <class T>
HWY_INLINE float squares_about(const T* row, int64_t width, float center) {
  return sum_lanes(width, [&](auto d, int64_t i) HWY_ATTR {
    const auto x = hn::Sub(load(d, row + i), hn::Set(d, center));
    return hn::Mul(x, x);
  });
}

/// One over the root of the mean square distance from `center`.
template <class T>
HWY_INLINE float inverse_spread(const T* row, int64_t width, float center, float eps) {
  return 1 / std::sqrt(squares_about(row, width, center) / static_cast<float>(width) + eps);
}

void normalize_rows(const Rows& in, const Norm& norm, const Rows& out) {
  with_type(in.format, in.data, [&, norm]<class T>(T* from) HWY_ATTR {
    T* to = static_cast<T*>(out.data);
    for (int64_t row = 0; row < in.count; ++row, from += in.stride, to += out.stride) {
      const auto value = [&](auto d, int64_t i) HWY_ATTR { return load(d, from + i); };
      const float mean =
          norm.centered ? sum_lanes(in.width, value) / static_cast<float>(in.width) : 0;
      const float factor = inverse_spread(from, in.width, mean, norm.eps);
      for_lanes(in.width, [&](auto d, int64_t i) HWY_ATTR {
        const auto unit = hn::Mul(hn::Sub(value(d, i), hn::Set(d, mean)), hn::Set(d, factor));
        const auto shift = norm.shift != nullptr ? load(d, norm.shift + i) : hn::Zero(d);
        store(d, activate(d, hn::MulAdd(unit, load(d, norm.gain + i), shift), norm.activation),
              to + i);
      });
    }
  });
}

template <class T>
HWY_INLINE void scale_and_rotate(T* row, int64_t width, float factor, const float* gain,
                                 const float* rotation) {
  const auto scaled = [&](auto d, int64_t i) HWY_ATTR {
    return hn::Mul(hn::Mul(load(d, row + i), hn::Set(d, factor)), load(d, gain + i));
  };
  for_lanes(width, [&]<class D>(D d, int64_t i) HWY_ATTR {
    const auto x = scaled(d, i);
    if (rotation == nullptr) {
      store(d, x, row + i);
    } else if constexpr (hn::MaxLanes(D()) > 1) {
      const auto turn = load(d, rotation + i);
      const auto crossed = hn::Mul(hn::Reverse2(d, x), hn::DupEven(hn::Reverse2(d, turn)));
      store(d, hn::MulAdd(x, hn::DupEven(turn), hn::OddEven(crossed, hn::Neg(crossed))), row + i);
    } else if (i % 2 == 0) {
      const auto y = scaled(d, i + 1);
      const auto cosine = load(d, rotation + i);
      const auto sine = load(d, rotation + i + 1);
      store(d, hn::NegMulAdd(y, sine, hn::Mul(x, cosine)), row + i);
      store(d, hn::MulAdd(x, sine, hn::Mul(y, cosine)), row + i + 1);
    }
  });
}

void normalize_and_rotate(const Rows& heads, const float* gain, float eps, const float* rotation) {
  with_type(heads.format, heads.data, [&](auto* head) HWY_ATTR {
    for (int64_t row = 0; row < heads.count; ++row, head += heads.stride) {
      scale_and_rotate(head, heads.width, inverse_spread(head, heads.width, 0, eps), gain,
                       rotation);
    }
  });
}

void sum_row_squares(const Rows& in, float* sums) {
  with_type(in.format, in.data, [&](const auto* data) HWY_ATTR {
    for (int64_t row = 0; row < in.count; ++row) {
      sums[row] = squares_about(data + row * in.stride, in.width, 0);
    }
  });
}

void scale_and_rotate_rows(const Rows& rows, float factor, const float* gains,
                           const float* rotation) {
  with_type(rows.format, rows.data, [&](auto* data) HWY_ATTR {
    for (int64_t row = 0; row < rows.count; ++row) {
      scale_and_rotate(data + row * rows.stride, rows.width, factor, gains + row * rows.width,
                       rotation);
    }
  });
}

void column_moments(const Rows& in, float* means, float* variances) {
  with_type(in.format, in.data, [&](const auto* data) HWY_ATTR {
    for_lanes(in.width, [&](auto d, int64_t i) HWY_ATTR {
      const auto count = hn::Set(d, static_cast<float>(in.count));
      auto sum = hn::Zero(d);
      for (int64_t row = 0; row < in.count; ++row) {
        sum = hn::Add(sum, load(d, data + row * in.stride + i));
      }
      const auto mean = hn::Div(sum, count);
      auto squares = hn::Zero(d);
      for (int64_t row = 0; row < in.count; ++row) {
        const auto x = hn::Sub(load(d, data + row * in.stride + i), mean);
        squares = hn::MulAdd(x, x, squares);
      }
      store(d, mean, means + i);
      store(d, hn::Div(squares, count), variances + i);
    });
  });
}

HWY_INLINE float highest(const float* row, int64_t width) {
  const Wide d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto even = load(d, row);
  auto odd = load(d, row + lanes);
  for (int64_t i = 2 * lanes; i < width; i += 2 * lanes) {
    even = hn::Max(even, load(d, row + i));
    odd = hn::Max(odd, load(d, row + i + lanes));
  }
  return hn::GetLane(hn::MaxOfLanes(d, hn::Max(even, odd)));
}

/// Writes 2^(score * scale - peak) and returns the sum.
template <class T>
HWY_INLINE float exponentiate(const float* scores, int64_t width, float scale, float peak, T* to) {
  const Wide d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  constexpr int kDegree = sizeof(T) == 2 ? 4 : 6;
  const auto weight = [&](int64_t i) HWY_ATTR {
    return exp2<kDegree>(d, hn::MulSub(load(d, scores + i), hn::Set(d, scale), hn::Set(d, peak)));
  };
  auto sums = hn::Zero(d);
  for (int64_t i = 0; i < width; i += 2 * lanes) {
    const auto first = weight(i);
    const auto second = weight(i + lanes);
    sums = hn::Add(sums, hn::Add(first, second));
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
      // The sum carries any NaN, so two vectors can be rounded and packed in three instructions.
      const hn::RebindToUnsigned<Wide> words;
      const hn::Repartition<uint16_t, Wide> halves;
      const auto round = [&](auto x) HWY_ATTR {
        return hn::BitCast(halves, hn::Add(hn::BitCast(words, x), hn::Set(words, 0x8000)));
      };
      hn::StoreU(hn::ConcatOdd(halves, round(second), round(first)), halves,
                 reinterpret_cast<uint16_t*>(to + i));
      continue;
    }
#endif
    store(d, first, to + i);
    store(d, second, to + i + lanes);
  }
  return hn::GetLane(hn::SumOfLanes(d, sums));
}

void softmax_tile(const Rows& scores, float scale, const SoftmaxState& state, const Rows& weights) {
  scale *= std::numbers::log2e_v<float>;
  with_type(weights.format, weights.data, [&](auto* to) HWY_ATTR {
    const auto* from = static_cast<const float*>(scores.data);
    for (int64_t row = 0; row < scores.count; ++row, from += scores.stride, to += weights.stride) {
      const float peak = scale * highest(from, scores.width);
      if (peak > state.peaks[row]) {
        const float decay = hn::GetLane(exp2(Single(), hn::Set(Single(), state.peaks[row] - peak)));
        float* output = static_cast<float*>(state.outputs.data) + row * state.outputs.stride;
        for_lanes(state.outputs.width, [&](auto d, int64_t i) HWY_ATTR {
          store(d, hn::Mul(load(d, output + i), hn::Set(d, decay)), output + i);
        });
        state.sums[row] *= decay;
        state.peaks[row] = peak;
      }
      state.sums[row] += exponentiate(from, scores.width, scale, state.peaks[row], to);
    }
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(map_rows);
HWY_EXPORT(normalize_rows);
HWY_EXPORT(normalize_and_rotate);
HWY_EXPORT(sum_row_squares);
HWY_EXPORT(scale_and_rotate_rows);
HWY_EXPORT(column_moments);
HWY_EXPORT(softmax_tile);

void map_rows(const Rows& in, const ColumnMap& map, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(map_rows)(in, map, out);
}

void normalize_rows(const Rows& in, const Norm& norm, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(normalize_rows)(in, norm, out);
}

void normalize_and_rotate(const Rows& heads, const float* gain, float eps, const float* rotation) {
  HWY_DYNAMIC_DISPATCH(normalize_and_rotate)(heads, gain, eps, rotation);
}

void sum_row_squares(const Rows& in, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_row_squares)(in, sums);
}

void scale_and_rotate_rows(const Rows& rows, float factor, const float* gains,
                           const float* rotation) {
  HWY_DYNAMIC_DISPATCH(scale_and_rotate_rows)(rows, factor, gains, rotation);
}

void column_moments(const Rows& in, float* means, float* variances) {
  HWY_DYNAMIC_DISPATCH(column_moments)(in, means, variances);
}

void softmax_tile(const Rows& scores, float scale, const SoftmaxState& state, const Rows& weights) {
  HWY_DYNAMIC_DISPATCH(softmax_tile)(scores, scale, state, weights);
}

}  // namespace weft::cpu
#endif
