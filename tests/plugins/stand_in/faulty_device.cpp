// A CPU on which chosen ranks go wrong. WEFT_TEST_FAULTS lists how, as in
// "0:denoising:hang 1:decoding:allocate". They cease while the file WEFT_TEST_CURE exists.
#include <ATen/ops/empty.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "kernels/cpu/cpu_device.h"
#include "weft/plugin.h"

namespace weft::test {
namespace {

int64_t own_rank = 0;

void suffer(const char* phase) {
  const char* faults = std::getenv("WEFT_TEST_FAULTS");
  if (const char* cure = std::getenv("WEFT_TEST_CURE");
      cure != nullptr && access(cure, F_OK) == 0) {
    return;
  }
  const auto is_due = [&](const char* fault) {
    return faults != nullptr &&
           std::string_view(faults).contains(concat(own_rank, ":", phase, ":", fault));
  };
  if (is_due("allocate")) {
    at::empty({int64_t{1} << 60}, at::kByte);
  }
  if (is_due("hang")) {
    std::cerr << "hanging\n";
    for (;;) {
      pause();
    }
  }
}

class FaultyDevice : public cpu::CpuDevice {
 public:
  at::Device open(int64_t rank) override {
    own_rank = rank;
    return at::kCPU;
  }
};

/// Of Flux's parts, only the transformer uses the first of these, and only the VAE the second.
class FaultyOps : public Ops {
 public:
  Tensor norm_modulate(const Tensor& x, const Tensor& shift, const Tensor& scale,
                       double eps) const override {
    suffer("denoising");
    return Ops::norm_modulate(x, shift, scale, eps);
  }
  Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                        Activation activation) const override {
    suffer("decoding");
    return Ops::scale_channels(x, scale, shift, activation);
  }
};

}  // namespace
}  // namespace weft::test

WEFT_PLUGIN("faulty")(weft::Registrar& registrar) {
  registrar.device<weft::test::FaultyDevice>("faulty");
  registrar.op_backend<weft::test::FaultyOps>("faulty");
}
