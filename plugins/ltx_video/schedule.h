#pragma once

#include "weft/scheduler.h"
#include "weft/settings.h"

namespace weft::ltx_video {

enum class Curve : std::uint8_t { even, linear_quadratic };

/// The request's `timesteps`, or else `num_inference_steps` along the curve.
Schedule read_schedule(const Settings& request, Curve curve, int64_t tokens, Warnings& warnings);

}  // namespace weft::ltx_video
