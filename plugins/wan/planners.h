#pragma once

#include "weft/plans.h"
#include "weft/settings.h"

namespace weft::wan {

CpPlan cp_plan(const Settings& config);
TpPlan tp_plan(const Settings& config, int64_t degree);

CpPlan vace_cp_plan(const Settings& config);
TpPlan vace_tp_plan(const Settings& config, int64_t degree);

}  // namespace weft::wan
