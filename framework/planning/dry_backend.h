#pragma once

#include "framework/parallel/mesh.h"
#include "framework/planning/timeline.h"

namespace weft {

/// What rank 0 broadcast from the host in its dry run, by group. The other ranks' runs follow it.
using Broadcasts = std::map<std::string, std::vector<Tensor>>;

/// Makes groups whose collectives take time, and move no values but those of `broadcasts`. Both
/// arguments outlive the groups.
Connector dry_connector(Timeline& timeline, Broadcasts& broadcasts);

}  // namespace weft
