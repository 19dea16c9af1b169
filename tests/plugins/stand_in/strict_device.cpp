// A stand-in for a GPU: the example's simulated device, with the GPU's kernels run on the host.
#include <torch/library.h>

#include "examples/vendor/simulated_device.h"
#include "tests/support/host_runner.h"
#include "weft/plugin.h"

namespace weft::test {
namespace {

struct RecordingRunner : HostRunner {
  template <class Kernel>
  void run(const Kernel& kernel) const {
    vendor::run_kernel([kernel] { HostRunner().run(kernel); });
  }
};

class StrictOps : public cuda::FusedOps {
 public:
  StrictOps() : FusedOps(std::make_unique<cuda::KernelLauncher<RecordingRunner>>()) {}
};

/// With a scale for each row and column, which LibTorch takes only on a GPU, and its rules there.
Tensor scaled_mm(const Tensor& left, const Tensor& right, const Tensor& row_scales,
                 const Tensor& column_scales, const std::optional<Tensor>& bias,
                 const std::optional<Tensor>& /*result_scale*/, std::optional<at::ScalarType> dtype,
                 bool /*fast*/) {
  TORCH_CHECK(left.is_contiguous() && right.stride(0) == 1 && right.size(0) % 16 == 0 &&
              right.size(1) % 16 == 0);
  TORCH_CHECK(row_scales.sizes() == at::IntArrayRef({left.size(0), 1}) &&
              row_scales.stride(0) == 1 &&
              column_scales.sizes() == at::IntArrayRef({1, right.size(1)}) &&
              column_scales.is_contiguous());
  TORCH_CHECK(dtype == at::kBFloat16 && (!bias || bias->scalar_type() == at::kBFloat16));
  const Tensor product =
      left.to(at::kFloat).mm(right.to(at::kFloat)).mul(row_scales).mul(column_scales);
  return (bias ? product.add(*bias) : product).to(at::kBFloat16);
}

Tensor int_mm(const Tensor& left, const Tensor& right) {
  TORCH_CHECK(left.size(0) > 16 && right.size(0) % 8 == 0 && right.size(1) % 8 == 0);
  return left.to(at::kDouble).mm(right.to(at::kDouble)).to(at::kInt);
}

class StrictDevice : public vendor::SimulatedDevice {
 public:
  StrictDevice() : SimulatedDevice("strict") {}
  at::ScalarType preferred_dtype(Role /*role*/) const override { return at::kBFloat16; }
};

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_scaled_mm", scaled_mm).impl("_int_mm", int_mm);
}

}  // namespace weft::test

WEFT_PLUGIN("strict")(weft::Registrar& registrar) {
  registrar.device<weft::test::StrictDevice>("strict");
  registrar.op_backend<weft::test::StrictOps>("strict");
}
