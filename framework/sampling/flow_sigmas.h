#pragma once

#include "weft/scheduler.h"
#include "weft/settings.h"

// The options that flow-matching schedulers share.
namespace weft {

/// By how much the odds of noise against picture are multiplied. `key` names the fixed shift.
double read_shift(const Settings& config, const std::string& key, int64_t tokens,
                  Warnings& warnings);

inline double shifted(double sigma, double shift) {
  return shift * sigma / (1 + (shift - 1) * sigma);
}

/// Shifts the sigmas, then stretches them to end at `shift_terminal`.
void shift_sigmas(std::vector<double>& sigmas, double shift, const Settings& config);

/// Takes the changes back if the schedule is exact, with a warning if there were any.
void keep_if_exact(std::vector<double>& sigmas, const Schedule& schedule, Warnings& warnings);

}  // namespace weft
