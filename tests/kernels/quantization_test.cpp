#include <ATen/ops/cat.h>

#include "framework/weights/quantized_layer.h"
#include "kernels/cpu/panels.h"
#include "tests/support/ops_fixture.h"
#include "weft/quantized_rows.h"

namespace weft::test {
namespace {

constexpr std::array kFormats = {Quantization::int8, Quantization::fp8};

class QuantizedOps : public OpsTest {
 protected:
  /// Of a product of normal values. In int8 each side is off by a 127th of its peak, near 3.7, over
  /// the root of 12; in fp8 by 2.7%.
  static double error_of(Quantization format) {
    return format == Quantization::int8 ? 0.016 : 0.045;
  }

  QuantizedLayer layer_of(const MatrixValues& values, std::vector<int64_t> widths,
                          Quantization format) const {
    // On a CPU, LibTorch has no fp8 product with scales by row, and its int8 one saturates on AVX2.
    const bool can_emulate = format == Quantization::int8 && cpu::has_int8_products();
    const Ops& multiplier = emulates() && !can_emulate ? plain : ops();
    return {
        values, std::move(widths), format, ops(), placement(), [&](const MatrixValues& segment) {
          return multiplier.quantized_matrix(segment, placement());
        }};
  }

  static Prologue placed_too(Prologue prologue) {
    for (Tensor* vector : {&prologue.gain, &prologue.shift}) {
      *vector = vector->defined() ? placed(*vector) : *vector;
    }
    return prologue;
  }
};

TEST_P(QuantizedOps, FusedProloguesMatchTheirDefinitions) {
  using enum Prologue::Norm;
  const int64_t rotation =
      emulates() || !placement().device.is_cpu() ? kSmallestRotation : kLargestRotation;
  for (const Quantization format : kFormats) {
    for (const int64_t width : {200, 3072}) {
      const Tensor x = random({37, width}, 2, 1);
      const Tensor gain = random({width});
      const Tensor shift = random({width});
      const Tensor weight = random({70, width}, 1 / std::sqrt(width));
      const QuantizedLayer ours = layer_of({{weight}}, {width}, format);
      const auto theirs =
          plain.quantized_matrix({{quantize_rows(weight, format, rotation)}, {}, format}, {});
      for (const Prologue& prologue :
           {Prologue{}, Prologue{.activation = Activation::gelu_tanh},
            Prologue{layer, gain, shift, 1e-6}, Prologue{modulated, gain, shift, 1e-6},
            Prologue{rms, gain, shift, 1e-6}}) {
        const Tensor rows = ops().quantize(placed(x), placed_too(prologue), format);
        const Tensor expected = theirs->multiply(
            std::array{quantize_rows(plain.begin(x, prologue), format, rotation)}, {});
        // A few values may round the other way. In fp8, the CPU rounds the prologue's result first.
        EXPECT_LT(relative_error(ours.multiply({&rows, 1}, {}), expected),
                  error_of(format) / (format == Quantization::int8 ? 5 : 2));
      }
    }
  }
}

TEST_P(QuantizedOps, ProductsOfAnySizeAreNearTheExactOnes) {
  for (const Quantization format : kFormats) {
    for (const auto& [rows, inputs, outputs] :
         {std::array<int64_t, 3>{3, 7, 45}, {53, 96, 70}, {201, 3328, 171}}) {
      const double scale = 1 / std::sqrt(inputs);
      const MatrixValues values{
          {random({outputs, inputs}, scale), random({outputs, inputs}, scale)},
          random({2 * outputs}, 0.3)};
      const QuantizedLayer ours = layer_of(values, {inputs}, format);
      const Tensor x = random({rows, inputs});
      EXPECT_LT(relative_error(ours.multiply(std::array{placed(x)}, {}),
                               plain.matrix(values, {})->multiply({&x, 1}, {})),
                error_of(format));
      EXPECT_EQ(ours.multiply(std::array{placed(x).slice(0, 0, 0)}, {}).sizes(),
                at::IntArrayRef({0, 2 * outputs}));
    }
  }
}

TEST_P(QuantizedOps, SegmentsOfVeryDifferentScaleTakeEveryEpilogue) {
  const std::array inputs = {random({61, 64}, 100), random({61, 200}, 0.01)};
  const MatrixValues values{{at::cat({random({90, 64}, 0.001), random({90, 200}, 7)}, 1)},
                            random({90}, 0.3)};
  const QuantizedLayer ours = layer_of(values, {64, 200}, Quantization::int8);
  const Tensor gate = random({90});
  for (const Activation activation : {Activation::none, Activation::relu}) {
    const Tensor expected = random({61, 90}, 0.3);
    const Tensor actual = placed(expected);
    ours.multiply(std::array{placed(inputs[0]), placed(inputs[1])},
                  {activation, actual, placed(gate)});
    const auto exact = plain.matrix(values, {});
    exact->multiply(inputs, {activation, expected, gate});
    EXPECT_LT(relative_error(actual, expected), error_of(Quantization::int8));
    EXPECT_LT(relative_error(ours.multiply(std::array{placed(at::cat(inputs, 1))}, {activation}),
                             exact->multiply(inputs, {activation})),
              error_of(Quantization::int8));
  }
}

TEST_P(QuantizedOps, ManyTilesTakeGeluAndAGatedResidual) {
  const MatrixValues values{{random({1056, 192}, 1 / std::sqrt(192))}, random({1056}, 0.3)};
  const auto exact = plain.matrix(values, {});
  const Tensor x = random({301, 192});
  const Tensor gate = random({1056});
  for (const Quantization format : kFormats) {
    const QuantizedLayer ours = layer_of(values, {192}, format);
    EXPECT_LT(relative_error(ours.multiply(std::array{placed(x)}, {Activation::gelu_tanh}),
                             exact->multiply({&x, 1}, {Activation::gelu_tanh})),
              error_of(format));
    const Tensor expected = random({301, 1056}, 0.3);
    const Tensor actual = placed(expected);
    ours.multiply(std::array{placed(x)}, {.residual = actual, .gate = placed(gate)});
    exact->multiply({&x, 1}, {.residual = expected, .gate = gate});
    EXPECT_LT(relative_error(actual, expected), error_of(format));
  }
}

TEST_P(QuantizedOps, OutlierChannelsDoNotDrownTheOthers) {
  const Tensor x = random({64, 3072});
  const Tensor weight = random({128, 3072}, 0x1p-6);
  for (const int64_t channel : {5, 1500, 2900}) {  // their weights are small, as in trained models
    x.select(1, channel).sign_().mul_(64);
    weight.select(1, channel).div_(64);
  }
  const Tensor exact = x.mm(weight.t());
  const Tensor step = x.abs().amax(1, /*keepdim=*/true) / 127;
  EXPECT_GT(relative_error(((x / step).round() * step).mm(weight.t()), exact), 0.13);
  for (const Quantization format : kFormats) {
    EXPECT_LT(relative_error(
                  layer_of({{weight}}, {3072}, format).multiply(std::array{placed(x)}, {}), exact),
              0.045);
  }
}

TEST_P(QuantizedOps, NanIsKeptAndZerosStayZeros) {
  for (const Quantization format : kFormats) {
    const Tensor x = random({3, 256});
    const Tensor weight = random({64, 256});
    x[1][9].fill_(std::nan(""));
    x[2].zero_();
    weight[5][200].fill_(std::nan(""));
    const Tensor result =
        layer_of({{weight}}, {256}, format).multiply(std::array{placed(x)}, {}).cpu();
    EXPECT_TRUE(result[1].isnan().all().item<bool>());
    EXPECT_TRUE(result[0][5].isnan().item<bool>());
    EXPECT_EQ(result[0].isnan().sum().item<int>(), 1);
    EXPECT_EQ(result[2].slice(0, 6).abs().max().item<float>(), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, QuantizedOps, OpsTest::settings(), OpsTest::name);

}  // namespace
}  // namespace weft::test
