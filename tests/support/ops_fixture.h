#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/ops/randn.h>

#include "tests/support/host_runner.h"
#include "tests/support/tensors.h"
#include "tests/support/workspace.h"

namespace weft::test {

/// Compares the device's kernels, or the GPU's run on the host, with the plain definitions in
/// float32.
class OpsTest : public testing::TestWithParam<std::tuple<bool, at::ScalarType>> {
 public:
  static auto settings() {
    return testing::Combine(testing::Bool(), testing::Values(at::kFloat, at::kBFloat16, at::kHalf));
  }
  static std::string name(const testing::TestParamInfo<ParamType>& info) {
    return concat(std::get<0>(info.param) ? "EmulatedGpu" : "Device", std::get<1>(info.param));
  }

 protected:
  OpsTest() { seed_random_tensors(); }

  static bool emulates() { return std::get<0>(GetParam()); }
  static Placement placement() {
    return {emulates() ? at::kCPU : Host::instance().device, std::get<1>(GetParam())};
  }
  const Ops& ops() const {
    return emulates() ? static_cast<const Ops&>(emulated_) : *Host::instance().chosen.ops;
  }

  /// float32 values that the format holds exactly.
  static Tensor random(at::IntArrayRef shape, double scale = 1, double mean = 0) {
    return (at::randn(shape) * scale + mean).to(placement().dtype).to(at::kFloat);
  }
  static Tensor placed(const Tensor& x) {
    return x.to(placement().options(), false, /*copy=*/true);
  }

  /// Allows the format's rounding `roundings` times, and float32's error in a long sum.
  static void expect_close(const Tensor& actual, const Tensor& expected, double roundings = 1) {
    const std::map<at::ScalarType, double> unit = {
        {at::kFloat, 0}, {at::kBFloat16, 0x1p-8}, {at::kHalf, 0x1p-11}};
    EXPECT_LT(relative_error(actual, expected),
              roundings * unit.at(actual.scalar_type()) / 1.5 + 3e-6);
  }

  const Ops plain;

 private:
  EmulatedGpuOps emulated_;
};

}  // namespace weft::test
