#pragma once

#include "weft/plans.h"
#include "weft/settings.h"

namespace weft::text {

TpPlan clip_tp_plan(const Settings& config, int64_t degree);
TpPlan clip_vision_tp_plan(const Settings& config, int64_t degree);
TpPlan t5_tp_plan(const Settings& config, int64_t degree);
TpPlan umt5_tp_plan(const Settings& config, int64_t degree);
TpPlan qwen2_tp_plan(const Settings& config, int64_t degree);

}  // namespace weft::text
