#pragma once

#include "weft/plans.h"
#include "weft/settings.h"

namespace weft::qwen_image {

CpPlan cp_plan(const Settings& config);
TpPlan tp_plan(const Settings& config, int64_t degree);

CpPlan controlnet_cp_plan(const Settings& config);

}  // namespace weft::qwen_image
