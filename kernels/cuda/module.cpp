// The CUDA device. It is a plugin that the host loads only for a job that may use a GPU.
#include <ATen/Context.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <dlfcn.h>

#include "kernels/cuda/cublas_matrix.h"
#include "kernels/cuda/fused_ops.h"
#include "kernels/cuda/gpu_launcher.h"
#include "kernels/cuda/graph_recorder.h"
#include "kernels/cuda/prefetcher.h"
#include "weft/plugin.h"

namespace weft::cuda {
namespace {

class CudaOps : public FusedOps {
 public:
  CudaOps()
      : FusedOps(make_gpu_launcher([] { return c10::cuda::getCurrentCUDAStream().stream(); })) {}

  std::unique_ptr<Matrix> matrix(const MatrixValues& values, Placement placement) const override {
    return std::make_unique<CublasMatrix>(values, placement, *this);
  }
  Arrival fetch(const Tensor& source, at::Device device) const override {
    return prefetcher_.fetch(*this, source, device);
  }

 private:
  bool fp8_takes_strides() const override {
    return at::cuda::getCurrentDeviceProperties()->major >= 9;
  }

  mutable Prefetcher prefetcher_;
};

/// cuDNN compiles its attention with NVRTC, which looks for its own parts by bare name. In a wheel
/// they lie beside the CUDA run time, where no search path leads.
void preload_nvrtc() {
  Dl_info runtime{};
  if (dladdr(reinterpret_cast<void*>(&cudaGetLastError), &runtime) == 0) {
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(
           std::filesystem::path(runtime.dli_fname).parent_path())) {
    const std::string name = entry.path().filename();
    if (name.starts_with("libnvrtc.so.") || name.starts_with("libnvrtc-builtins.so.")) {
      dlopen(entry.path().c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
}

class CudaDevice : public Device {
 public:
  CudaDevice() : count_(c10::cuda::device_count()) {
    if (count_ == 0) {
      throw InputError("model.device: no CUDA GPU is visible");
    }
  }

  at::Device open(int64_t rank) override {
    index_ = static_cast<c10::DeviceIndex>(rank % count_);
    at::Context& context = at::globalContext();
    context.lazyInitDevice(at::kCUDA);
    c10::cuda::set_device(index_);
    const cudaDeviceProp* properties = at::cuda::getDeviceProperties(index_);
    if (properties->major < 8) {
      throw InputError("model.device: ", properties->name, " has compute capability ",
                       properties->major, ".", properties->minor, "; weft needs 8.0 or later");
    }
    c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool());  // one that can be recorded
    context.setAllowTF32CuDNN(false);                                 // float32 means float32
    if (properties->major >= 9) {
      // LibTorch takes the first of these that fits. From Hopper on, cuDNN's is the fastest.
      preload_nvrtc();
      using enum at::SDPBackend;
      std::vector<int64_t> order;
      for (const auto backend :
           {cudnn_attention, flash_attention, efficient_attention, math, overrideable}) {
        order.push_back(std::to_underlying(backend));
      }
      context.setSDPPriorityOrder(order);
    }
    return {at::kCUDA, index_};
  }

  at::DeviceType type() const override { return at::kCUDA; }
  std::string description() const override {
    return concat("cuda (", at::cuda::getDeviceProperties(index_)->name, ")");
  }
  at::ScalarType preferred_dtype(Role /*role*/) const override { return at::kBFloat16; }
  Quantization quantization_for(Quantization asked) const override {
    const cudaDeviceProp* card = at::cuda::getDeviceProperties(index_);
    return 10 * card->major + card->minor >= 89 ? asked : Quantization::int8;
  }
  bool can_record() const override { return true; }
  Replay record(const std::function<void()>& work) override { return recorder_.record(work); }
  // NCCL refuses two ranks on one card.
  bool supports_nccl(int64_t ranks) const override { return ranks <= count_; }
  void synchronize() override { c10::cuda::device_synchronize(); }
  int64_t peak_bytes() const override {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(index_).allocated_bytes[0].peak;
  }
  int64_t capacity_bytes() const override {
    return static_cast<int64_t>(at::cuda::getDeviceProperties(index_)->totalGlobalMem);
  }
  int64_t available_bytes() const override {
    size_t unused = 0;
    size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&unused, &total));
    return static_cast<int64_t>(unused);
  }

 private:
  c10::DeviceIndex count_;
  c10::DeviceIndex index_ = 0;
  GraphRecorder recorder_;
};

}  // namespace
}  // namespace weft::cuda

WEFT_PLUGIN("cuda")(weft::Registrar& registrar) {
  registrar.device<weft::cuda::CudaDevice>("cuda");
  registrar.op_backend<weft::cuda::CudaOps>("cuda");
}
