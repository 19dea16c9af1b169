#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>

#include <nlohmann/json.hpp>

#include "framework/engine/attention_choice.h"
#include "kernels/sdpa.h"
#include "plugins/attention/gathered_attention.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

constexpr int64_t kHeads = 2;
constexpr int64_t kHeadSize = 64;

Tensor by_head(const Tensor& x) { return x.cpu().to(at::kDouble).transpose(0, 1); }

Tensor scores_of(const AttentionInputs& inputs) {
  return by_head(inputs.query).matmul(by_head(inputs.key).mT()) * inputs.scale;
}

/// The tokens after the blocks meet all.
Tensor attention_between(const AttentionInputs& inputs, const Tensor& kept, int64_t query_block,
                         int64_t key_block) {
  const Tensor hidden =
      kept.logical_not().repeat_interleave(query_block, 1).repeat_interleave(key_block, 2);
  const Tensor scores = scores_of(inputs);
  scores.narrow(1, 0, hidden.size(1)).narrow(2, 0, hidden.size(2)).masked_fill_(hidden, -INFINITY);
  return scores.softmax(-1).matmul(by_head(inputs.value)).transpose(0, 1);
}

class LossyAttention : public testing::TestWithParam<at::ScalarType> {
 protected:
  LossyAttention() { seed_random_tensors(); }

  static Placement placement() { return {Host::instance().device, GetParam()}; }
  static double rounding() { return GetParam() == at::kFloat ? 1e-5 : 0x1p-8; }
  static Tensor random(int64_t tokens) {
    return at::randn({tokens, kHeads, kHeadSize}).to(placement().options());
  }
  /// The tokens of a block lie around a centre of their own.
  static Tensor clustered(int64_t tokens, int64_t block) {
    return random(tokens) +
           random(tokens / block + 1).repeat_interleave(block, 0).narrow(0, 0, tokens);
  }
  static std::shared_ptr<const AttentionBackend> backend(const nlohmann::json& table) {
    return AttentionChoice({table, ""}, Host::instance().registry, placement())({kHeadSize});
  }
  static OfferedShortcuts offers() {
    return backend({{"backend", "auto"}})->shortcuts({kHeadSize}, placement());
  }
};

TEST_P(LossyAttention, SpargeKeepsTheBestBlocksTheUnlikeOnesAndTheText) {
  const bool gathers = offers().query_block == 0;
  const int64_t query_block = gathers ? 768 : offers().query_block;
  const int64_t key_block = gathers ? 64 : offers().key_block;
  const int64_t main = 36 * key_block + 21;
  const int64_t text = 50;
  AttentionInputs inputs{at::cat({clustered(main, query_block), random(text)}),
                         at::cat({clustered(main, key_block), random(text)}), random(main + text),
                         0.1};
  inputs.query.narrow(0, query_block, query_block).copy_(random(query_block));
  inputs.key.narrow(0, 7 * key_block, key_block).copy_(random(key_block));

  const auto means = [&](const Tensor& x, int64_t block) {
    return by_head(x).narrow(1, 0, main / block * block).unflatten(1, {-1, block}).mean(2);
  };
  const Tensor pooled = means(inputs.query, query_block).matmul(means(inputs.key, key_block).mT());
  pooled.select(2, 7).fill_(-INFINITY);
  const Tensor kept =
      pooled.argsort(2, /*descending=*/true).argsort(int64_t{2}) < 11;  // 0.3 of 36, rounded up
  kept.select(1, 1).fill_(true);
  kept.select(2, 7).fill_(true);
  const Tensor expected = attention_between(inputs, kept, query_block, key_block);

  // As two ranks of Ulysses hold the tokens.
  const auto shuffled = [&](const Tensor& x) {
    return at::cat({x.slice(0, main, main + 30), x.slice(0, 0, 1000), x.slice(0, main + 30),
                    x.slice(0, 1000, main)});
  };
  const std::vector<Range> context = {{0, 30}, {1030, 1050}};
  const AttentionInputs given{.query = shuffled(inputs.query),
                              .key = shuffled(inputs.key),
                              .value = shuffled(inputs.value),
                              .scale = inputs.scale,
                              .context_queries = context,
                              .context_keys = context};
  const Tensor result = backend({{"backend", "sparge"}, {"topk", 0.3}})->attend(given);
  EXPECT_LT(relative_error(result, shuffled(expected)), rounding());

  const Tensor dense = backend({{"backend", "auto"}})->attend(given);
  EXPECT_GT(relative_error(result, dense), 0.1);
  EXPECT_EQ(max_difference(backend({{"backend", "sparge"}, {"topk", 1}})->attend(given), dense), 0);
}

TEST_P(LossyAttention, GatheringGivesAnyChoiceOfBlocks) {
  constexpr int64_t kKeyBlock = 64;
  const AttentionInputs inputs{random(7 * 40 + 9), random(10 * kKeyBlock + 33),
                               random(10 * kKeyBlock + 33), 0.2};
  const Tensor kept = at::rand({kHeads, 7, 10}) < 0.4;
  const Tensor result = attention::gathered_attention(SdpaAttention(Settings()), inputs,
                                                      kept.to(placement().device), 40, kKeyBlock);
  EXPECT_LT(relative_error(result, attention_between(inputs, kept, 40, kKeyBlock)), rounding());
}

TEST_P(LossyAttention, SageIsCloseEvenWhereKeysShareALargeOffset) {
  if (!offers().eight_bits) {
    EXPECT_THROW(backend({{"backend", "sage"}}), InputError);
    return;
  }
  const AttentionInputs inputs{random(211), random(1301) + 16 * random(1), random(1301),
                               1 / std::sqrt(kHeadSize)};
  const auto sage = backend({{"backend", "sage"}});
  const Tensor scores = scores_of(inputs);
  // A score is off by about 1%, and so is its weight. Without the centring it would be 16 times
  // that.
  EXPECT_LT(relative_error(sage->attend(inputs),
                           scores.softmax(-1).matmul(by_head(inputs.value)).transpose(0, 1)),
            0.016);
  EXPECT_LT(max_difference(sage->attend_partly(inputs)->log_sums, scores.logsumexp(-1).t()), 0.016);
}

INSTANTIATE_TEST_SUITE_P(Kernels, LossyAttention, testing::Values(at::kFloat, at::kBFloat16),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test
