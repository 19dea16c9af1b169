#include "framework/sampling/flow_sigmas.h"

#include <cmath>

namespace weft {

double read_shift(const Settings& config, const std::string& key, int64_t tokens,
                  Warnings& warnings) {
  const bool dynamic = config.get("use_dynamic_shifting", false);
  const double fixed = config.get(key, 1.0);
  const double base = config.get("base_shift", 0.5);
  const double top = config.get("max_shift", 1.15);
  const double base_tokens = config.get("base_image_seq_len", 256.0);
  const double top_tokens = config.get("max_image_seq_len", 4096.0);
  const bool linear = config.choice("time_shift_type", {"exponential", "linear"}) == "linear";

  const std::vector<std::string> idle_keys =
      dynamic ? std::vector<std::string>{key}
              : std::vector<std::string>{"base_shift", "max_shift", "base_image_seq_len",
                                         "max_image_seq_len", "time_shift_type"};
  for (const std::string& idle : idle_keys) {
    if (config.set_by_user(idle)) {
      warnings.push_back(concat("scheduler.", idle,
                                " has no effect while scheduler.use_dynamic_shifting is ",
                                dynamic ? "true" : "false"));
    }
  }

  const double mu = std::lerp(
      base, top, (static_cast<double>(tokens) - base_tokens) / (top_tokens - base_tokens));
  const double shift = !dynamic ? fixed : linear ? mu : std::exp(mu);
  if (!std::isfinite(shift) || shift <= 0) {
    throw config.error(dynamic ? "max_shift" : key,
                       concat("the shift must be above 0, and is ", shift));
  }
  return shift;
}

void shift_sigmas(std::vector<double>& sigmas, double shift, const Settings& config) {
  for (double& sigma : sigmas) {
    sigma = shifted(sigma, shift);
  }
  const double terminal = config.get("shift_terminal", 0.0);
  if (terminal < 0 || terminal >= 1) {
    throw config.error("shift_terminal", concat("expected 0 up to but not 1, found ", terminal));
  }
  const double travelled = 1 - sigmas.back();
  if (terminal == 0 || travelled < 1e-9) {  // a single step starts at 1, and has nothing to stretch
    return;
  }
  // In diffusers' order: UniPC truncates its timesteps, so the last one's rounding error shows.
  const double scale = travelled / (1 - terminal);
  for (double& sigma : sigmas) {
    sigma = 1 - (1 - sigma) / scale;
  }
}

void keep_if_exact(std::vector<double>& sigmas, const Schedule& schedule, Warnings& warnings) {
  if (schedule.spacing == Spacing::exact && sigmas != schedule.sigmas) {
    warnings.emplace_back(
        "the scheduler's shift and spacing have no effect: these timesteps are taken as they are");
    sigmas = schedule.sigmas;
  }
}

}  // namespace weft
