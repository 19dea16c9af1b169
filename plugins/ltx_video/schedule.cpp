#include "schedule.h"

#include <algorithm>

#include "weft/request_keys.h"

namespace weft::ltx_video {
namespace {

/// Half of the steps remove a little noise evenly. The others go on along a parabola to zero.
std::vector<double> linear_quadratic(int64_t steps) {
  constexpr double kLinearShare = 0.025;
  const int64_t half = std::max<int64_t>(steps / 2, 1);
  const double slope = kLinearShare / static_cast<double>(half);
  std::vector<double> sigmas;
  for (int64_t step = 0; step < steps; ++step) {
    const double along =
        step > half ? static_cast<double>(step - half) / static_cast<double>(steps - half) : 0;
    sigmas.push_back(1 - slope * static_cast<double>(step) -
                     (1 - slope * static_cast<double>(steps)) * along * along);
  }
  return sigmas;
}

}  // namespace

Schedule read_schedule(const Settings& request, Curve curve, int64_t tokens, Warnings& warnings) {
  if (const auto given = find_sigmas(request, "timesteps", /*full_noise=*/1000, warnings)) {
    if (std::ranges::adjacent_find(*given, std::less_equal()) != given->end()) {
      throw request.error("timesteps", "expected each to be below the one before");
    }
    return {*given, tokens, Spacing::exact};
  }
  const std::vector<double> even = read_steps(request, /*default_steps=*/50);
  return curve == Curve::even
             ? Schedule{even, tokens}
             : Schedule{linear_quadratic(std::ssize(even)), tokens, Spacing::exact};
}

}  // namespace weft::ltx_video
