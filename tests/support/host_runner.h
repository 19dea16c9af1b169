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
      if constexpr (cuda::HasLanes<Kernel>) {
        run_lanes(kernel, item);
      } else {
        kernel.write(item);
      }
    }
  }

  template <class Kernel>
  static void run_lanes(const Kernel& kernel, int64_t item) {
    const auto in_lanes = [count = kernel.lanes()](const auto& work) {
      for (int index = 0; index < count; ++index) {
        work(cuda::Lane{index, count});
      }
    };
    cuda::Moments moments;
    if (cuda::measures(kernel)) {
      in_lanes([&](cuda::Lane lane) { moments.merge(kernel.measure(item, lane)); });
    }
    if constexpr (cuda::HasPeak<Kernel>) {
      float peak = 0;
      in_lanes(
          [&](cuda::Lane lane) { peak = cuda::higher(peak, kernel.peak(item, lane, moments)); });
      in_lanes([&](cuda::Lane lane) { kernel.write(item, lane, moments, peak); });
    } else {
      in_lanes([&](cuda::Lane lane) { kernel.write(item, lane, moments); });
    }
  }
};

/// The GPU's ops, on host memory.
class EmulatedGpuOps : public cuda::FusedOps {
 public:
  EmulatedGpuOps() : FusedOps(std::make_unique<cuda::KernelLauncher<HostRunner>>()) {}
};

}  // namespace weft::test
