#include "framework/parallel/mesh.h"

#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#include "framework/parallel/backends.h"
#include "weft/error.h"

namespace weft {

Mesh Mesh::join(Degrees degrees, const Rendezvous& rendezvous, const Transport& transport) {
  const bool nccl = !transport.nccl_module.empty();
  BackendMaker* make_backend = nccl ? load_nccl_backend(transport.nccl_module) : make_gloo_backend;
  // A file, because c10d's TCP store listens on every interface.
  const auto store = c10::make_intrusive<c10d::FileStore>(rendezvous.folder / "store", -1);

  const auto group = [&](const std::string& name, int64_t rank, int64_t size) {
    if (size == 1) {
      return Group();
    }
    return Group(rank, size,
                 make_backend(c10::make_intrusive<c10d::PrefixStore>(name, store),
                              static_cast<int>(rank), static_cast<int>(size)),
                 nccl ? transport.device : at::kCPU);
  };
  const int64_t row = rendezvous.rank / degrees.tensor;
  const int64_t column = rendezvous.rank % degrees.tensor;
  return {.world = group("world", rendezvous.rank, degrees.ranks()),
          .ulysses = group(concat("ulysses", column), row, degrees.ulysses),
          .tensor = group(concat("tensor", row), column, degrees.tensor)};
}

}  // namespace weft
