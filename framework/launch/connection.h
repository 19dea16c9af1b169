#pragma once

#include <filesystem>

#include "framework/parallel/mesh.h"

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

/// Connects over the loopback interface.
Connector connector_for(const Rendezvous& rendezvous, const Transport& transport);

}  // namespace weft
