#include <gtest/gtest.h>

#include "framework/sampling/seeded_noise.h"

namespace weft {
namespace {

TEST(SeededNoise, IsOneResultsShareOfTheBatchThatDiffusersDraws) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const int64_t length : {5, 16, 40, 4800}) {
      for (const int64_t index : {0, 2}) {
        const at::Generator generator = at::detail::createCPUGenerator(7);
        SeededNoise noise({.seed = 7, .index = index, .count = 3}, {at::kCPU, dtype});
        for (int turn = 0; turn < 2; ++turn) {
          const Tensor own = noise.draw({length});
          EXPECT_TRUE(own.equal(at::randn({3, length}, generator, dtype)[index].to(at::kFloat)))
              << dtype << ", " << length << ", " << index;
          EXPECT_EQ(own.storage().nbytes(), own.nbytes());  // it does not keep the batch alive
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft
