#pragma once

#include <filesystem>

#include "framework/parallel/degrees.h"
#include "framework/parallel/group.h"

namespace weft {

/// How one rank finds the others.
struct Rendezvous {
  std::filesystem::path folder;  // private to the run
  int64_t rank = 0;
};

struct Transport {
  at::Device device = at::kCPU;
  std::filesystem::path nccl_module = {};  // empty for Gloo
};

/// The groups that one rank belongs to. By default it is alone in each.
struct Mesh {
  /// Connects over the loopback interface.
  static Mesh join(Degrees degrees, const Rendezvous& rendezvous, const Transport& transport);

  bool leads() const { return world.rank() == 0; }
  int64_t sent_bytes() const {
    return world.sent_bytes() + ulysses.sent_bytes() + tensor.sent_bytes();
  }

  Group world;
  Group ulysses;
  Group tensor;
};

}  // namespace weft
