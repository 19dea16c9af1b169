#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Half.h>

#include "kernels/cuda/fused_ops.h"
#include "kernels/cuda/kernel_launcher.h"

namespace weft::test {

/// Runs a GPU kernel's threads one after another on the host.
struct HostRunner {
  using Bfloat16 = c10::BFloat16;
  using Float16 = c10::Half;
  using Float8 = c10::Float8_e4m3fn;

  template <class Kernel>
  void run(const Kernel& kernel) const {
    for (int64_t item = 0; item < kernel.items(); ++item) {
      if constexpr (Kernel::kLanes == 1) {
        kernel.write(item);
      } else {
        cuda::Moments moments;
        for (int lane = 0; lane < Kernel::kLanes; ++lane) {
          moments.merge(kernel.measure(item, lane));
        }
        write(kernel, item, moments);
      }
    }
  }

  template <class Kernel>
  static void write(const Kernel& kernel, int64_t item, const cuda::Moments& moments) {
    const auto in_lanes = [&](const auto&... more) {
      for (int lane = 0; lane < Kernel::kLanes; ++lane) {
        kernel.write(item, lane, moments, more...);
      }
    };
    if constexpr (cuda::kHasPeak<Kernel>) {
      float peak = 0;
      for (int lane = 0; lane < Kernel::kLanes; ++lane) {
        peak = cuda::higher(peak, kernel.peak(item, lane, moments));
      }
      in_lanes(peak);
    } else {
      in_lanes();
    }
  }
};

/// The GPU's ops, on host memory.
class EmulatedGpuOps : public cuda::FusedOps {
 public:
  EmulatedGpuOps() : FusedOps(std::make_unique<cuda::KernelLauncher<HostRunner>>()) {}
};

}  // namespace weft::test
