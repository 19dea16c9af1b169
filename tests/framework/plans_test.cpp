#include <ATen/ops/arange.h>
#include <ATen/ops/zeros.h>

#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "framework/parallel/backends.h"
#include "framework/parallel/context_parallel.h"
#include "framework/parallel/shares.h"
#include "framework/parallel/tensor_parallel.h"
#include "framework/plugins/shared_library.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Shares, AreWholeUnitsAndMayBeEmpty) {
  EXPECT_THAT(shares_of(13, 4), ElementsAre(4, 3, 3, 3));
  EXPECT_THAT(shares_of(1, 3), ElementsAre(1, 0, 0));
  EXPECT_THAT(shares_of(42, 2, 14), ElementsAre(28, 14));
}

TEST(TpPlan, APatternThatMatchesNothingIsRefused) {
  TensorParallel parallel({{"blocks.*.up", Split::column}, {"blocks.*.dwon", Split::row}},
                          Group(0, 2));
  parallel.shard({{"blocks.0.up"}, {8}, 8});
  EXPECT_THAT([&] { parallel.refuse_unmatched_rules(); },
              ThrowsMessage<InputError>(HasSubstr("dwon")));
}

TEST(TpPlan, TheSegmentsOfOneProductMustBeSplitAlike) {
  TensorParallel parallel({{"q", Split::column}}, Group(0, 2));
  const MatrixSpec spec{{"q", "k"}, {8}, 8};
  EXPECT_THROW(parallel.shard(spec), InputError);
}

TEST(CpPlan, AnInputOfAnotherRankIsRefused) {
  const auto split = [] {
    ShardedSequence({{{"text", {0, 3}}}, {}, {}}, Mesh(), {{"text", at::zeros({4, 2})}});
  };
  EXPECT_THAT(split, ThrowsMessage<c10::Error>(HasSubstr("3 dimensions in text")));
}

TEST(Planners, TheLongestPrefixOfTheClassNameWins) {
  Registrar registrar;
  for (const char* prefix : {"Toy", "ToyVideo", "ToyVideoControl"}) {
    registrar.tp_planner(prefix, [prefix](const Settings& /*config*/, int64_t /*degree*/) {
      return TpPlan{{prefix, Split::row}};
    });
  }
  Registry registry;
  registry.add({"toy", "toy.so", registrar.registrations()});
  EXPECT_EQ(registry.planner<TpPlanner>("ToyVideoTransformer", "")({}, 2).front().pattern,
            "ToyVideo");
  EXPECT_THROW(registry.planner<TpPlanner>("OtherTransformer", ""), InputError);
}

TEST(Nccl, OneRankRunsTheCollectivesThatTheMeshUses) {
  const at::Device device = Host::instance().device;
  if (!device.is_cuda()) {
    GTEST_SKIP() << "needs a GPU";
  }
  const auto backend = load_nccl_backend(library_folder() / "nccl.so")(
      {c10::make_intrusive<c10d::HashStore>(), 0, 1}, device);
  Tensor sent = at::arange(6, at::device(device).dtype(at::kBFloat16));
  std::vector<Tensor> received = {at::zeros({6}, sent.options())};
  std::vector<int64_t> counts = {6};
  backend->alltoall_base(received[0], sent, counts, counts)->wait();
  backend->_allgather_base(received[0], sent)->wait();
  backend->allreduce(received)->wait();
  backend->broadcast(received)->wait();
  EXPECT_TRUE(received[0].equal(sent));
  backend->shutdown();
}

}  // namespace
}  // namespace weft::test
