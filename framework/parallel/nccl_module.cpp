// NCCL's backend. It is a module of its own, so that a CPU run never loads CUDA's libraries.
#include <cstdlib>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "framework/parallel/backends.h"

namespace {

std::shared_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>& store,
                                                 int rank, int size) {
  setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = weft::kCollectiveTimeout;
  const auto finish = [](c10d::Backend* backend) {
    // Shutting down waits for the other ranks. After an error they never come, so it is left be.
    if (std::uncaught_exceptions() == 0) {
      c10::intrusive_ptr<c10d::Backend>::reclaim(backend)->shutdown();
    }
  };
  return {c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options).release(),
          finish};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] weft::BackendMaker* const weft_nccl_backend =
    make_nccl_backend;
