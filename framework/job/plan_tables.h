#pragma once

#include "weft/plans.h"
#include "weft/settings.h"

// Plans as a job gives them, which is also how `weft plan` prints them.
namespace weft {

CpPlan read_cp_plan(const Settings& table);
TpPlan read_tp_plan(const Settings& table);

nlohmann::ordered_json table_of(const CpPlan& plan);
nlohmann::ordered_json table_of(const TpPlan& plan);

}  // namespace weft
