#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include "tests/support/ops_fixture.h"

namespace weft::test {
namespace {

const std::map<std::string, Packing> kBlockTypes = {
    {"Q4_0", Packing::q4_0}, {"Q4_1", Packing::q4_1}, {"Q5_0", Packing::q5_0},
    {"Q5_1", Packing::q5_1}, {"Q8_0", Packing::q8_0}, {"Q2_K", Packing::q2_k},
    {"Q3_K", Packing::q3_k}, {"Q4_K", Packing::q4_k}, {"Q5_K", Packing::q5_k},
    {"Q6_K", Packing::q6_k}};
const std::map<Packing, at::ScalarType> kFp8Types = {{Packing::fp8_e4m3, at::kFloat8_e4m3fn},
                                                     {Packing::fp8_e5m2, at::kFloat8_e5m2}};

class UnpackingOps : public OpsTest {
 protected:
  // 37 rows, and what the gguf package makes of them.
  static Tensor bytes_of(const std::string& type) {
    return read_tensor(references() / "packings.safetensors", type + ".bytes").to(at::kByte);
  }
  static Tensor values_of(const std::string& type) {
    return read_tensor(references() / "packings.safetensors", type + ".values");
  }

  static Tensor every_code() { return at::arange(256).to(at::kByte).view({4, 64}); }

  /// Every value is exact in float32, so it must round just once. Infinities may become NaN.
  void expect_values(const PackedRows& rows, const Tensor& expected) const {
    const Tensor rounded = expected.to(placement().dtype);
    const Tensor finite = rounded.isfinite();
    for (const Ops* each : {&plain, &ops()}) {
      const Tensor actual = each->unpack(rows, placement().dtype).cpu();
      ASSERT_EQ(actual.scalar_type(), placement().dtype);
      ASSERT_TRUE(actual.isfinite().equal(finite));
      EXPECT_EQ(max_difference(actual.masked_select(finite), rounded.masked_select(finite)), 0);
    }
  }
};

TEST_P(UnpackingOps, BlocksEqualTheGgufPackages) {
  for (const auto& [type, packing] : kBlockTypes) {
    SCOPED_TRACE(type);
    expect_values({bytes_of(type).to(placement().device), packing}, values_of(type));
  }
}

TEST_P(UnpackingOps, RowsMayLieApartAndAtOddAddresses) {
  for (const auto& [type, packing] : kBlockTypes) {
    SCOPED_TRACE(type);
    const auto [values, bytes] = block_size(packing);
    const Tensor rows = bytes_of(type);
    const Tensor padded = at::cat({rows.narrow(1, 0, 1), rows}, 1).to(placement().device);
    expect_values({padded.slice(1, 1 + bytes).slice(0, 1, 37, 2), packing},
                  values_of(type).slice(1, values).slice(0, 1, 37, 2));
  }
}

TEST_P(UnpackingOps, EveryFp8CodeEqualsTorchs) {
  for (const auto& [packing, type] : kFp8Types) {
    SCOPED_TRACE(type);
    expect_values({every_code().to(placement().device), packing},
                  every_code().view(type).to(at::kFloat));
  }
}

TEST_P(UnpackingOps, EachFp8RowTakesItsScale) {
  for (const auto& [packing, type] : kFp8Types) {
    SCOPED_TRACE(type);
    const Tensor scales = at::randn({4}) / 8;
    expect_values({every_code().to(placement().device).narrow(1, 16, 48), packing,
                   scales.to(placement().device)},
                  every_code().view(type).to(at::kFloat).narrow(1, 16, 48) * scales.unsqueeze(1));
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, UnpackingOps, OpsTest::settings(), OpsTest::name);

}  // namespace
}  // namespace weft::test
