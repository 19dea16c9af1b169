#include "framework/sampling/flow_match_euler.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace weft {
namespace {

/// By how much the odds of noise against picture are multiplied.
double read_shift(const Settings& config, int64_t tokens, Warnings& warnings) {
  const bool dynamic = config.get("use_dynamic_shifting", false);
  const double fixed = config.get("shift", 1.0);
  const double base = config.get("base_shift", 0.5);
  const double top = config.get("max_shift", 1.15);
  const double base_tokens = config.get("base_image_seq_len", 256.0);
  const double top_tokens = config.get("max_image_seq_len", 4096.0);
  const bool linear = config.choice("time_shift_type", {"exponential", "linear"}) == "linear";

  const std::vector<std::string> idle_keys =
      dynamic ? std::vector<std::string>{"shift"}
              : std::vector<std::string>{"base_shift", "max_shift", "base_image_seq_len",
                                         "max_image_seq_len", "time_shift_type"};
  for (const std::string& key : idle_keys) {
    if (config.set_by_user(key)) {
      warnings.push_back(concat("scheduler.", key,
                                " has no effect while scheduler.use_dynamic_shifting is ",
                                dynamic ? "true" : "false"));
    }
  }

  const double mu = std::lerp(
      base, top, (static_cast<double>(tokens) - base_tokens) / (top_tokens - base_tokens));
  const double shift = !dynamic ? fixed : linear ? mu : std::exp(mu);
  if (!std::isfinite(shift) || shift <= 0) {
    throw config.error(dynamic ? "max_shift" : "shift",
                       concat("the shift must be above 0, and is ", shift));
  }
  return shift;
}

void stretch_to_terminal(std::vector<double>& sigmas, double terminal) {
  const double travelled = 1 - sigmas.back();
  if (terminal == 0 || travelled < 1e-9) {  // a single step starts at 1, and has nothing to stretch
    return;
  }
  for (double& sigma : sigmas) {
    sigma = 1 - (1 - sigma) * (1 - terminal) / travelled;
  }
}

/// Spaces the sigmas anew between the first and the last, if the config asks for that.
void respace(std::vector<double>& sigmas, const Settings& config) {
  const bool karras = config.get("use_karras_sigmas", false);
  const bool exponential = config.get("use_exponential_sigmas", false);
  const bool beta = config.get("use_beta_sigmas", false);
  if ((karras && exponential) || (beta && (karras || exponential))) {
    throw config.error(beta ? "use_beta_sigmas" : "use_karras_sigmas",
                       "only one of the Karras, exponential and beta spacings can be on");
  }
  constexpr double kRho = 7;
  constexpr double kBetaShape = 0.6;
  const double first = sigmas.front();
  const double last = sigmas.back();
  for (size_t i = 1; i + 1 < sigmas.size(); ++i) {
    const double along = static_cast<double>(i) / static_cast<double>(sigmas.size() - 1);
    if (karras) {
      sigmas[i] =
          std::pow(std::lerp(std::pow(first, 1 / kRho), std::pow(last, 1 / kRho), along), kRho);
    } else if (exponential) {
      sigmas[i] = std::pow(first, 1 - along) * std::pow(last, along);
    } else if (beta) {
      sigmas[i] = std::lerp(last, first, boost::math::ibeta_inv(kBetaShape, kBetaShape, 1 - along));
    }
  }
}

}  // namespace

FlowMatchEuler::FlowMatchEuler(const Settings& config, const Schedule& schedule, Warnings& warnings)
    : training_steps_(static_cast<float>(config.dimension("num_train_timesteps", 1000))),
      stochastic_(config.get("stochastic_sampling", false)) {
  std::vector<double> sigmas = schedule.sigmas;
  const double shift = read_shift(config, schedule.tokens, warnings);
  for (double& sigma : sigmas) {
    sigma = shift * sigma / (1 + (shift - 1) * sigma);
  }
  const double terminal = config.get("shift_terminal", 0.0);
  if (terminal < 0 || terminal >= 1) {
    throw config.error("shift_terminal", concat("expected 0 up to but not 1, found ", terminal));
  }
  stretch_to_terminal(sigmas, terminal);
  respace(sigmas, config);
  sigmas.push_back(0);

  const bool inverted = config.get("invert_sigmas", false);
  for (const double sigma : sigmas) {
    sigmas_.push_back(static_cast<float>(inverted ? 1 - sigma : sigma));
  }
}

std::vector<float> FlowMatchEuler::timesteps() const {
  std::vector<float> steps(sigmas_.begin(), sigmas_.end() - 1);
  for (float& step : steps) {
    step *= training_steps_;
  }
  return steps;
}

Tensor FlowMatchEuler::step(int64_t index, const Tensor& prediction, const Tensor& latents,
                            Noise& noise) {
  const float sigma = sigmas_[index];
  const float next = sigmas_[index + 1];
  if (stochastic_) {
    return latents.sub(prediction, sigma).lerp(noise.draw(latents.sizes()), next);
  }
  return latents.add(prediction, next - sigma);
}

}  // namespace weft
