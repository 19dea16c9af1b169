#include "framework/parallel/mesh.h"

#include "weft/error.h"

namespace weft {

Mesh Mesh::join(Degrees degrees, int64_t rank, const Connector& connect) {
  const auto group = [&](const std::string& name, int64_t place, int64_t size) {
    return size == 1 ? Group() : connect(name, place, size);
  };
  const int64_t row = rank / degrees.tensor;
  const int64_t column = rank % degrees.tensor;
  return {.world = group("world", rank, degrees.ranks()),
          .ulysses = group(concat("ulysses", column), row, degrees.ulysses),
          .tensor = group(concat("tensor", row), column, degrees.tensor)};
}

}  // namespace weft
