#pragma once

#include <functional>
#include <string>

#include "framework/parallel/degrees.h"
#include "framework/parallel/group.h"

namespace weft {

/// Connects this process, as `rank`, with the others of `size` that give the same name.
using Connector = std::function<Group(const std::string& name, int64_t rank, int64_t size)>;

/// The groups that one rank belongs to. By default it is alone in each.
struct Mesh {
  static Mesh join(Degrees degrees, int64_t rank, const Connector& connect);

  bool leads() const { return world.rank() == 0; }
  int64_t sent_bytes() const {
    return world.sent_bytes() + ulysses.sent_bytes() + tensor.sent_bytes();
  }

  Group world;
  Group ulysses;
  Group tensor;
};

}  // namespace weft
