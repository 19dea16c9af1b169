#pragma once

#include <string>

// What a rank may have to share with others on its machine. A launcher can give each its own.
namespace weft {

/// Unlike the host name, it is the same in all containers on a machine.
std::string boot_id();

/// The physical cores that this process may run on.
int usable_cores();

/// The same in all processes that are confined to the same cores of the same machine.
std::string usable_cores_name();

/// The same in all processes that choose among the same GPUs.
std::string visible_gpus_name();

}  // namespace weft
