#include "framework/parallel/backends.h"

#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "framework/plugins/shared_library.h"

namespace weft {

std::shared_ptr<c10d::Backend> make_gloo_backend(const c10::intrusive_ptr<c10d::Store>& store,
                                                 int rank, int size) {
  auto options = c10d::ProcessGroupGloo::Options::create(kCollectiveTimeout);
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForInterface("lo"));
  const auto backend = c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options);
  return {backend.get(), [backend](c10d::Backend* /*kept*/) {}};  // c10d counts its own references
}

BackendMaker* load_nccl_backend(const std::filesystem::path& module) {
  return *static_cast<BackendMaker* const*>(load_symbol(module, "weft_nccl_backend"));
}

}  // namespace weft
