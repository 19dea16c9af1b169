// Building blocks of the vector loops. Highway includes this once for each instruction set.
#if defined(WEFT_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_LANES_INL_H
#undef WEFT_LANES_INL_H
#else
#define WEFT_LANES_INL_H
#endif

#include <c10/util/Half.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "kernels/format.h"
#include "weft/activation.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<float, 16>;
using Single = hn::CappedTag<float, 1>;

/// Calls `body(tag, index)` on whole vectors, then on the remaining single lanes.
template <class Body>
HWY_INLINE void for_lanes(int64_t count, const Body& body) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Wide()));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    body(Wide(), i);
  }
  for (; i < count; ++i) {
    body(Single(), i);
  }
}

/// The sum of `term(tag, index)` over a row.
template <class Term>
HWY_INLINE float sum_lanes(int64_t count, const Term& term) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Wide()));
  auto sums = hn::Zero(Wide());
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    sums = hn::Add(sums, term(Wide(), i));
  }
  float sum = hn::GetLane(hn::SumOfLanes(Wide(), sums));
  for (; i < count; ++i) {
    sum += hn::GetLane(term(Single(), i));
  }
  return sum;
}

/// Calls `body` with `data` as a pointer to its format.
template <class Body>
HWY_INLINE void with_type(Format format, void* data, const Body& body) {
  switch (format) {
    case Format::float32:
      return body(static_cast<float*>(data));
    case Format::bfloat16:
      return body(static_cast<hwy::bfloat16_t*>(data));
    case Format::float16:
      return body(static_cast<hwy::float16_t*>(data));
    case Format::int8:
      HWY_ABORT("expected floating-point rows");
  }
}

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const float* from) {
  return hn::LoadU(d, from);
}

template <class D, class Half>
HWY_INLINE hn::Vec<D> load(D d, const Half* from) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Half, D>(), from));
}

template <class D>
HWY_INLINE void store(D d, hn::Vec<D> x, float* to) {
  hn::StoreU(x, d, to);
}

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SSSE3
// Without an instruction for float16, Highway truncates, and loses NaN and infinity.
template <class D>
HWY_INLINE hn::Vec<D> load(D d, const hwy::float16_t* from) {
  std::array<float, hn::MaxLanes(D())> lanes{};
  std::copy_n(reinterpret_cast<const c10::Half*>(from), lanes.size(), lanes.begin());
  return hn::LoadU(d, lanes.data());
}

template <class D>
HWY_INLINE void store(D d, hn::Vec<D> x, hwy::float16_t* to) {
  std::array<float, hn::MaxLanes(D())> lanes{};
  hn::StoreU(x, d, lanes.data());
  std::copy(lanes.begin(), lanes.end(), reinterpret_cast<c10::Half*>(to));
}
#else
template <class D>
HWY_INLINE void store(D /*d*/, hn::Vec<D> x, hwy::float16_t* to) {
  const hn::Rebind<hwy::float16_t, D> half;
  hn::StoreU(hn::DemoteTo(half, x), half, to);
}
#endif

/// Rounds to the nearest even. Highway's own conversion truncates.
template <class D>
HWY_INLINE void store(D d, hn::Vec<D> x, hwy::bfloat16_t* to) {
  const hn::RebindToUnsigned<D> words;
  const hn::Rebind<hwy::bfloat16_t, D> half;
  const auto bits = hn::BitCast(words, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
  const auto rounded =
      hn::And(hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7FFF)), hn::Set(words, 0xFFFF0000));
  hn::StoreU(hn::DemoteTo(half, hn::IfThenElse(hn::IsNaN(x), x, hn::BitCast(d, rounded))), half,
             to);
}

/// The `degree`th Taylor coefficient of 2^x.
constexpr float exp2_coefficient(int degree) {
  double coefficient = 1;
  for (int i = 1; i <= degree; ++i) {
    coefficient *= std::numbers::ln2 / i;
  }
  return static_cast<float>(coefficient);
}

template <int kFrom, int kTo, class D>
HWY_INLINE hn::Vec<D> exp2_series(D d, hn::Vec<D> x) {
  constexpr float kCoefficient = exp2_coefficient(kFrom);
  if constexpr (kFrom == kTo) {
    return hn::Set(d, kCoefficient);
  } else {
    return hn::MulAdd(exp2_series<kFrom + 1, kTo>(d, x), x, hn::Set(d, kCoefficient));
  }
}

/// 2^x for x below 127. It keeps NaN, and stops at 2^-100, clear of slow denormals. The relative
/// error is 2e-7 at degree 6, and 6e-5 at degree 4.
template <int kDegree = 6, class D>
HWY_INLINE hn::Vec<D> exp2(D d, hn::Vec<D> x) {
  // Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
  const auto rounder = hn::Set(d, 0x1.8p23F + 127);
  const auto floor = hn::Set(d, -100.0F);
  x = hn::IfThenElse(hn::Lt(x, floor), floor, x);
  const auto shifted = hn::Add(x, rounder);
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted));
  return hn::Mul(exp2_series<0, kDegree>(d, hn::Sub(x, hn::Sub(shifted, rounder))),
                 hn::BitCast(d, power));
}

/// x * sigmoid(slope * x)
template <class D>
HWY_INLINE hn::Vec<D> swish(D d, hn::Vec<D> x, hn::Vec<D> slope) {
  const auto exponent = hn::Mul(x, hn::Mul(slope, hn::Set(d, -std::numbers::log2e_v<float>)));
  return hn::Div(x, hn::Add(hn::Set(d, 1.0F), exp2(d, hn::Min(exponent, hn::Set(d, 64.0F)))));
}

/// x times the normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
template <class D>
HWY_INLINE hn::Vec<D> gelu(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto t = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(d, 0.2316419F), one));
  auto series = hn::Zero(d);
  for (const float b : {1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
    series = hn::Mul(hn::Add(series, hn::Set(d, b)), t);
  }
  const auto bell = exp2(d, hn::Mul(hn::Mul(x, x), hn::Set(d, -std::numbers::log2e_v<float> / 2)));
  const auto tail = hn::Mul(hn::Mul(bell, series), hn::Set(d, 0.39894228F));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail)));
}

template <class D>
HWY_INLINE hn::Vec<D> activate(D d, hn::Vec<D> x, Activation activation) {
  constexpr float kTanhSlope = 1.5957691216F;  // 2 * sqrt(2 / pi)
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
    case Activation::silu:
      return swish(d, x, hn::Set(d, 1.0F));
    case Activation::gelu:
      return gelu(d, x);
    case Activation::gelu_tanh:
      return swish(
          d, x,
          hn::MulAdd(hn::Mul(x, x), hn::Set(d, 0.044715F * kTanhSlope), hn::Set(d, kTanhSlope)));
    case Activation::quick_gelu:
      return swish(d, x, hn::Set(d, 1.702F));
  }
  return x;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
