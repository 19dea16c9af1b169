#include <ATen/TensorOperators.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/randn.h>

#include <nlohmann/json.hpp>

#include "framework/engine/attention_choice.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

Tensor textbook_attention(const AttentionInputs& inputs) {
  const auto by_head = [](const Tensor& x) { return x.cpu().to(at::kDouble).transpose(0, 1); };
  Tensor scores = by_head(inputs.query).matmul(by_head(inputs.key).mT()) * inputs.scale;
  if (inputs.bias.defined()) {
    scores += inputs.bias.cpu();
  }
  if (inputs.causal) {
    scores.masked_fill_(at::ones_like(scores).triu(1) > 0, -INFINITY);
  }
  return scores.softmax(-1).matmul(by_head(inputs.value)).transpose(0, 1);
}

/// Tests the backend that `auto` takes on the device.
class AttentionTest : public testing::TestWithParam<at::ScalarType> {
 protected:
  AttentionTest() { seed_random_tensors(); }

  static Placement placement() { return {Host::instance().device, GetParam()}; }
  static Tensor random(at::IntArrayRef shape) { return at::randn(shape).to(placement().options()); }

  static AttentionInputs packed(int64_t tokens, int64_t heads, int64_t head_size) {
    const auto qkv = random({tokens, 3, heads, head_size}).unbind(1);
    return {qkv[0], qkv[1], qkv[2], 1 / std::sqrt(head_size)};
  }

  static Tensor attend(const AttentionInputs& inputs) {
    const auto choose = AttentionChoice({}, Host::instance().registry, placement());
    return choose({inputs.query.size(2), inputs.causal, inputs.bias.defined()})->attend(inputs);
  }

  static void expect_exact(const AttentionInputs& inputs) { expect_exact(inputs, attend(inputs)); }

  static void expect_exact(const AttentionInputs& inputs, const Tensor& result) {
    // Two roundings: of the weights, and of the result.
    const std::map<at::ScalarType, double> bound = {
        {at::kFloat, 1e-5}, {at::kBFloat16, 0x1p-8}, {at::kHalf, 0x1p-11}};
    EXPECT_LT(relative_error(result, textbook_attention(inputs)), bound.at(GetParam()));
  }
};

TEST_P(AttentionTest, IsExactAtAnySize) {
  for (const auto& [tokens, heads, head_size] :
       {std::array<int64_t, 3>{1, 1, 8}, {13, 3, 14}, {65, 2, 33}, {1301, 2, 128}, {600, 1, 512}}) {
    expect_exact(packed(tokens, heads, head_size));
  }
}

TEST_P(AttentionTest, TakesMoreKeysThanQueries) {
  AttentionInputs inputs = packed(700, 2, 64);
  inputs.query = random({5, 2, 64});
  expect_exact(inputs);
}

TEST_P(AttentionTest, GivesTheLogOfEachSoftmaxsDenominator) {
  AttentionInputs inputs = packed(700, 3, 64);
  inputs.query = random({45, 3, 64});
  const auto by_head = [](const Tensor& x) { return x.cpu().to(at::kDouble).transpose(0, 1); };
  const Tensor scores = by_head(inputs.query).matmul(by_head(inputs.key).mT()) * inputs.scale;
  for (const char* name : {"auto", "sdpa"}) {
    const auto choose =
        AttentionChoice({{{"backend", name}}, ""}, Host::instance().registry, placement());
    const auto part = choose({64})->attend_partly(inputs);
    ASSERT_TRUE(part) << name;
    EXPECT_LT(max_difference(part->log_sums, scores.logsumexp(-1).t()), 1e-3) << name;
    EXPECT_LT(relative_error(part->values, textbook_attention(inputs)), 0x1p-8) << name;
  }
}

TEST_P(AttentionTest, IsExactWithMoreBlocksOfQueriesThanAGpuRunsAtOnce) {
  AttentionInputs inputs = packed(200, 9, 128);
  inputs.query = random({2100, 9, 128});
  expect_exact(inputs);
}

TEST_P(AttentionTest, KeepsWindowsApart) {
  const AttentionInputs inputs = packed(150, 2, 64);
  const std::vector<int64_t> lengths = {64, 64, 5, 17};
  const auto backend = AttentionChoice({}, Host::instance().registry, placement())({64});
  const Tensor result = backend->attend_in_windows(inputs, lengths);
  for (int64_t first = 0; const int64_t length : lengths) {
    const auto window = [&](const Tensor& x) { return x.narrow(0, first, length); };
    expect_exact({window(inputs.query), window(inputs.key), window(inputs.value), inputs.scale},
                 window(result));
    first += length;
  }
}

TEST_P(AttentionTest, HidesLaterKeysWhenCausal) {
  AttentionInputs inputs = packed(777, 2, 64);
  inputs.causal = true;
  expect_exact(inputs);
}

TEST_P(AttentionTest, AddsABias) {
  AttentionInputs inputs = packed(530, 3, 16);
  inputs.bias = random({3, 530, 530});
  expect_exact(inputs);
}

TEST_P(AttentionTest, SurvivesScoresThatWouldOverflowAnExponential) {
  AttentionInputs inputs = packed(1100, 1, 32);
  inputs.scale = 8;
  expect_exact(inputs);
}

TEST_P(AttentionTest, KeepsANanInAKey) {
  const AttentionInputs inputs = packed(600, 1, 32);
  inputs.key[550][0][3].fill_(std::nan(""));
  EXPECT_TRUE(attend(inputs).isnan().all().item<bool>());
}

TEST_P(AttentionTest, WansBackendWeighsPaddingAsAllOfItsCopies) {
  if (!placement().device.is_cpu()) {
    GTEST_SKIP() << "it runs on the CPU";
  }
  const auto [name, backend] = AttentionChoice({}, Host::instance().registry, placement())
                                   .choose({.head_size = 14, .cross = true, .padded = true});
  ASSERT_EQ(name, "wan_padded_text");
  for (const int64_t padding : {0, 1, 2, 37, 511}) {
    SCOPED_TRACE(padding);
    AttentionInputs inputs = packed(512, 3, 14);
    inputs.query = random({301, 3, 14});
    inputs.padding = padding;
    for (const Tensor& rows : {inputs.key, inputs.value}) {
      rows.narrow(0, 512 - padding, padding).copy_(random({3, 14}));
    }
    expect_exact(inputs, backend->attend(inputs));
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, AttentionTest,
                         testing::Values(at::kFloat, at::kBFloat16, at::kHalf),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test
