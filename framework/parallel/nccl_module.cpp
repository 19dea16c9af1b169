// NCCL's backend. It is a module of its own, so that a CPU run never loads CUDA's libraries.
#include <cstdlib>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "framework/parallel/backends.h"

namespace {

/// A user's own values win.
void set_default_variables() {
  // Collectives of several groups may be under way at once. This keeps them in the host's order.
  setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", /*replace=*/0);
  // After an error the watchdog sleeps for four times this, a minute by default, before it aborts.
  setenv("TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC", "1000", /*replace=*/0);
  // The monitor would poll the store, and overrule parallel.timeout after eight minutes.
  setenv("TORCH_NCCL_DUMP_ON_TIMEOUT", "0", /*replace=*/0);
  setenv("TORCH_NCCL_ENABLE_MONITORING", "0", /*replace=*/0);
}

std::shared_ptr<c10d::Backend> make_nccl_backend(const weft::Membership& membership,
                                                 at::Device device) {
  set_default_variables();
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = weft::kCollectiveTimeout;
  const auto backend = c10::make_intrusive<c10d::ProcessGroupNCCL>(
      membership.store, membership.rank, membership.size, options);
  // Otherwise the first collective makes the communicator, and blocks while others are under way.
  backend->eagerConnectSingleDevice(device);
  return weft::shared(backend);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] weft::NcclMaker* const weft_nccl_backend =
    make_nccl_backend;
