// Lets a run of the tests hold the vector loops to older instructions.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdlib>

namespace {

class InstructionSet : public testing::Environment {
  void SetUp() override {
    const char* name = std::getenv("WEFT_TEST_VECTORS");
    if (name != nullptr) {
      const int64_t allowed =
          HWY_SCALAR | HWY_EMU128 | (std::string(name) == "avx2" ? HWY_AVX2 : 0);
      hwy::DisableTargets(~allowed);
    }
  }
};

[[maybe_unused]] const auto* const kRegistered =
    testing::AddGlobalTestEnvironment(new InstructionSet);

}  // namespace
