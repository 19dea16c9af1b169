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
  const auto backend = c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
  return {backend.get(), [backend](c10d::Backend* /*kept*/) { backend->shutdown(); }};
}

}  // namespace

extern "C" [[gnu::visibility("default")]] weft::BackendMaker* const weft_nccl_backend =
    make_nccl_backend;
