#include "framework/launch/connection.h"

#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#include "framework/parallel/backends.h"

namespace weft {

Connector connector_for(const Rendezvous& rendezvous, const Transport& transport) {
  const bool nccl = !transport.nccl_module.empty();
  BackendMaker* make_backend = nccl ? load_nccl_backend(transport.nccl_module) : make_gloo_backend;
  // A file, because c10d's TCP store listens on every interface.
  const auto store = c10::make_intrusive<c10d::FileStore>(rendezvous.folder / "store", -1);
  return [=](const std::string& name, int64_t rank, int64_t size) {
    return Group(rank, size,
                 make_backend(c10::make_intrusive<c10d::PrefixStore>(name, store),
                              static_cast<int>(rank), static_cast<int>(size)),
                 nccl ? transport.device : at::kCPU);
  };
}

}  // namespace weft
