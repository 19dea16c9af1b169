#include "weft/tensor.h"

#include <ATen/ops/arange.h>
#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(JoinRows, CopiesOnlyWhatIsNotAlreadyInOrder) {
  const Tensor whole = at::arange(12).view({4, 3});
  const auto parts = whole.split_with_sizes({1, 3});
  EXPECT_TRUE(join_rows(parts[0], parts[1]).is_alias_of(whole));
  EXPECT_TRUE(join_rows(parts[0], parts[1]).equal(whole));
  EXPECT_TRUE(join_rows(parts[1], parts[0]).equal(whole.roll(-1, 0)));
}

}  // namespace
}  // namespace weft
