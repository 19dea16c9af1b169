#pragma once

#include "framework/engine/report.h"
#include "framework/planning/planner.h"

namespace weft {

/// What `weft plan` says of a layout, and of the other meshes of as many ranks. It uses the names
/// of a run's report.
Report report_plan(Planner& planner, const Layout& layout, const Blueprint& blueprint);

}  // namespace weft
