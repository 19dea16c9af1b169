#pragma once

#include <stdexcept>

#include "kernels/cuda/quantizing_kernels.h"
#include "kernels/cuda/unpacking_kernel.h"

namespace weft::cuda {

/// Gives `Runner::run` the kernel for each call's format. The Runner names its narrow types.
template <class Runner>
class KernelLauncher : public Launcher {
 public:
  explicit KernelLauncher(Runner runner = {}) : runner_(runner) {}

  void launch(const Normalize& arguments) const override { run(arguments); }
  void launch(const QkNormRope& arguments) const override { run(arguments); }
  void launch(const SumSquares& arguments) const override { run(arguments); }
  void launch(const ScaleAndRotate& arguments) const override { run(arguments); }
  void launch(const GatedAdd& arguments) const override { run(arguments); }
  void launch(const RunMoments& arguments) const override { run(arguments); }
  void launch(const ScaleChannels& arguments) const override { run(arguments); }
  void launch(const ScaleSums& arguments) const override { run(arguments); }
  void launch(const Unpack& arguments) const override {
    with_packing(arguments.packing,
                 [&](auto packing) { this->run(UnpackFrom<decltype(packing)::value>{arguments}); });
  }
  void launch(const Quantize& arguments) const override {
    if (arguments.quantization == Quantization::int8) {
      run(QuantizeTo<int8_t>{arguments.values, arguments.gelu_tanh});
    } else {
      run(QuantizeTo<typename Runner::Float8>{arguments.values, arguments.gelu_tanh});
    }
  }

 private:
  template <class Arguments>
  void run(const Arguments& arguments) const {
    switch (arguments.format) {
      case Format::float32:
        return runner_.run(Kernel<float, Arguments>{arguments});
      case Format::bfloat16:
        return runner_.run(Kernel<typename Runner::Bfloat16, Arguments>{arguments});
      case Format::float16:
        return runner_.run(Kernel<typename Runner::Float16, Arguments>{arguments});
      case Format::int8:
        throw std::logic_error("no kernel computes in bytes");
    }
  }

  Runner runner_;
};

}  // namespace weft::cuda
