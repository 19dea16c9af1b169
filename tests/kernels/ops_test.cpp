#include <ATen/TensorOperators.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv3d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>

#include "tests/support/ops_fixture.h"

namespace weft::test {
namespace {

constexpr std::array kActivations = {Activation::none,      Activation::relu,
                                     Activation::silu,      Activation::gelu,
                                     Activation::gelu_tanh, Activation::quick_gelu};
constexpr double kEps = 1e-6;

TEST_P(OpsTest, NormsMatchTheirDefinitions) {
  for (const int64_t width : {7, 40, 3072}) {
    const Tensor x = random({37, width}, 2, 5);
    const Tensor gain = random({width});
    const Tensor shift = random({width});
    expect_close(ops().layer_norm(placed(x), placed(gain), placed(shift), kEps),
                 plain.layer_norm(x, gain, shift, kEps));
    expect_close(ops().rms_norm(placed(x), placed(gain), kEps), plain.rms_norm(x, gain, kEps));
    expect_close(ops().norm_modulate(placed(x), placed(shift), placed(gain), kEps),
                 plain.norm_modulate(x, shift, gain, kEps));
    for (const Activation activation : kActivations) {
      expect_close(ops().rms_affine(placed(x), placed(gain), placed(shift), kEps, activation),
                   plain.rms_affine(x, gain, shift, kEps, activation), 2);
    }
  }
}

TEST_P(OpsTest, GatedAddMatchesItsDefinition) {
  for (const int64_t width : {7, 264}) {
    const Tensor expected = random({19, width});
    const Tensor gate = random({width});
    const Tensor x = random({19, width});
    const Tensor actual = placed(expected);
    ops().gated_add(actual, placed(gate), placed(x));
    plain.gated_add(expected, gate, x);
    expect_close(actual, expected);
  }
}

TEST_P(OpsTest, QkNormRopeMatchesItsDefinitionAndLeavesValues) {
  for (const int64_t head_size : {14, 24, 128, 264}) {
    const Tensor expected = random({11, 3, 5, head_size}, 3);
    const Tensor gains = random({2, head_size});
    const Tensor rotation = at::randn({11, head_size});
    const Tensor actual = placed(expected);
    ops().qk_norm_rope(actual, placed(gains), rotation.to(actual.device()), kEps);
    plain.qk_norm_rope(expected, gains, rotation, kEps);
    expect_close(actual, expected);
    EXPECT_EQ(max_difference(actual.select(1, 2), expected.select(1, 2)), 0);
  }
}

TEST_P(OpsTest, TheHalvesOfASharedNormMatchTheirDefinitionsAndLeaveValues) {
  for (const auto& [width, period] :
       {std::pair{42, 14}, {42, 42}, {384, 128}, {264, 264}, {40, 0}}) {
    const Tensor expected = random({11, 3, width}, 3, 1);
    const Tensor actual = placed(expected);
    expect_close(ops().sum_squares(actual.narrow(1, 0, 2)),
                 plain.sum_squares(expected.narrow(1, 0, 2)));

    const Tensor factors = at::randn({11, 2});
    const Tensor gains = random({2, width});
    const Tensor rotation = period > 0 ? at::randn({11, period}) : Tensor();
    ops().scale_and_rotate(actual.narrow(1, 0, 2), factors.to(actual.device()), placed(gains),
                           period > 0 ? rotation.to(actual.device()) : rotation);
    plain.scale_and_rotate(expected.narrow(1, 0, 2), factors, gains, rotation);
    expect_close(actual, expected);
    EXPECT_EQ(max_difference(actual.select(1, 2), expected.select(1, 2)), 0);
  }
}

TEST_P(OpsTest, AddendsJoinAProductBeforeItsEpilogue) {
  for (const auto& [depth, segment] : {std::array<int64_t, 2>{40, 24}, {1700, 64}, {96, 192}}) {
    const Tensor x = random({131, depth});
    const Tensor weight = random({3 * segment, depth}, 0.05);
    const Tensor bias = random({3 * segment});
    const Tensor sum = x.mm(weight.t()) + bias;
    std::vector<std::unique_ptr<Matrix>> ups;
    std::vector<Addend> addends;
    for (const int64_t first : {int64_t{0}, 2 * segment}) {
      const Tensor low = random({131, 5 + first});
      const Tensor up = random({segment, 5 + first}, 0.1);
      const Tensor shift = random({segment});
      sum.narrow(1, first, segment).add_(low.mm(up.t()) + shift);
      ups.push_back(ops().matrix({{up}, shift}, placement()));
      addends.push_back({ups.back().get(), placed(low), first, segment});
    }
    const Tensor input = placed(x);
    const Tensor residual = random(sum.sizes());
    const Tensor gate = random({3 * segment});
    expect_close(
        ops()
            .matrix({{weight}, bias}, placement())
            ->multiply_and_add({&input, 1}, addends,
                               {Activation::gelu_tanh, placed(residual), placed(gate)}, ops()),
        residual + gate * plain.activate(sum, Activation::gelu_tanh), 3);
  }
}

TEST_P(OpsTest, ConvolutionsMatchConv3dOverZeroPaddedFrames) {
  for (const auto& [inputs, outputs, length, side, height, width] :
       {std::array<int64_t, 6>{5, 3, 3, 3, 1, 1},
        {96, 96, 3, 3, 13, 17},
        {224, 150, 1, 3, 9, 31},
        {32, 20, 1, 2, 7, 5},
        {40, 70, 3, 1, 6, 20}}) {
    const Tensor weight = random({outputs, inputs, length, side, side}, 0.05);
    const Tensor bias = random({outputs});
    const Tensor clip = random({1, inputs, length, height, width});
    const Tensor expected =
        at::conv3d(clip, weight, bias, /*stride=*/1, {length - 1, side / 2, side / 2});
    const auto convolution = ops().convolution(placed(weight), placed(bias));
    std::vector<Band> frames;
    for (const Tensor& frame : clip.unbind(2)) {
      const Tensor wanted = expected.select(2, std::ssize(frames));
      frames.push_back({placed(frame).contiguous(at::MemoryFormat::ChannelsLast)});
      expect_close(convolution->apply(frames, {}), wanted, 2);
      const Tensor residual = random(wanted.sizes()).contiguous(at::MemoryFormat::ChannelsLast);
      expect_close(convolution->apply(frames, placed(residual)), wanted + residual, 3);
    }
  }
}

TEST_P(OpsTest, ABandWithItsMarginsGivesThoseRowsOfTheWholePicture) {
  for (const int64_t side : {2, 3, 5}) {
    const Tensor weight = random({20, 40, 1, side, side}, 0.05);
    const Tensor bias = random({20});
    const Tensor picture = random({1, 40, 9, 11}).contiguous(at::MemoryFormat::ChannelsLast);
    const Tensor expected = at::conv2d(picture, weight.squeeze(2), bias, /*stride=*/1, side / 2);
    const auto convolution = ops().convolution(placed(weight), placed(bias));
    const auto rows = [&](int64_t first, int64_t last) {
      return placed(picture.slice(2, std::max<int64_t>(first, 0), last))
          .contiguous(at::MemoryFormat::ChannelsLast);
    };
    const Band band{rows(1, 5), rows(1 - side / 2, 1), rows(5, 5 + side / 2)};
    expect_close(convolution->apply({&band, 1}, {}), expected.slice(2, 1, 6 - side % 2), 2);
  }
}

TEST_P(OpsTest, ChannelOpsMatchTheirDefinitions) {
  for (const int64_t channels : {6, 40}) {
    const Tensor x = random({1, channels, 23, 29}, 4, 1).contiguous(at::MemoryFormat::ChannelsLast);
    expect_close(ops().channel_moments(placed(x)), plain.channel_moments(x));
    const Tensor scale = at::randn({channels});
    const Tensor shift = at::randn({channels});
    for (const Activation activation : kActivations) {
      expect_close(ops().scale_channels(placed(x), scale.to(placement().device),
                                        shift.to(placement().device), activation),
                   plain.scale_channels(x, scale, shift, activation), 2);
    }
  }
}

TEST_P(OpsTest, ProductsMatchTheirDefinitionWithEveryActivation) {
  for (const auto& [rows, inputs, outputs] :
       {std::array<int64_t, 3>{1, 7, 5}, {53, 96, 70}, {801, 1120, 171}}) {
    const double scale = 1 / std::sqrt(inputs);
    const MatrixValues values{{random({outputs, inputs}, scale), random({outputs, inputs}, scale)},
                              random({2 * outputs})};
    const auto matrix = ops().matrix(values, placement());
    const Tensor x = random({rows, inputs});
    for (const Activation activation : kActivations) {
      expect_close(matrix->multiply(std::array{placed(x)}, {activation}),
                   plain.matrix(values, {})->multiply(std::array{x}, {activation}), 2);
    }
  }
}

TEST_P(OpsTest, ProductsOfSegmentsAddToAResidual) {
  for (const auto& [first, second] : {std::pair{32, 1184}, {14, 56}}) {
    const MatrixValues values{{random({90, first + second}, 0.05)}};
    const std::array inputs = {random({61, first}), random({61, second})};
    const Tensor gate = random({90});
    const Tensor expected = random({61, 90});
    const Tensor actual = placed(expected);
    ops()
        .matrix(values, placement())
        ->multiply(std::array{placed(inputs[0]), placed(inputs[1])},
                   {.residual = actual, .gate = placed(gate)});
    plain.matrix(values, {})->multiply(inputs, {.residual = expected, .gate = gate});
    expect_close(actual, expected, 3);
  }
}

TEST_P(OpsTest, NanIsNeverLost) {
  const Tensor x = random({3, 64});
  x[1][9].fill_(std::nan(""));
  const auto matrix = ops().matrix({{random({64, 64})}}, placement());
  for (const Activation activation : kActivations) {
    EXPECT_TRUE(
        matrix->multiply(std::array{placed(x)}, {activation})[1].isnan().all().item<bool>());
  }
  EXPECT_TRUE(ops().rms_norm(placed(x), placed(x[0]), kEps)[1].isnan().all().item<bool>());
}

TEST_P(OpsTest, AnUploadInPartsArrivesWhole) {
  const Tensor source = random({2100, 4200}).slice(1, 100);
  const Tensor target = at::empty(source.sizes(), placement().options());
  ops().upload(target, source);
  EXPECT_EQ(max_difference(target, source), 0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, OpsTest, OpsTest::settings(), OpsTest::name);

}  // namespace
}  // namespace weft::test
