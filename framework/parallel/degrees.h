#pragma once

#include <cstdint>

namespace weft {

/// The sides of the mesh. Tensor is innermost.
struct Degrees {
  int64_t ulysses = 1;
  int64_t tensor = 1;

  int64_t ranks() const { return ulysses * tensor; }
};

}  // namespace weft
