#pragma once

#include "framework/session/session.h"

namespace weft {

/// Runs the job on each rank alone, on its mesh, and on other meshes of as many ranks. All ranks
/// call it, and the leading one gets the findings.
Report check_meshes(Session& session);

}  // namespace weft
