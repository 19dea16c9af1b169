#include "framework/sampling/flow_match_euler.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

#include "framework/sampling/flow_sigmas.h"

namespace weft {
namespace {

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
  const double shift = read_shift(config, "shift", schedule.tokens, warnings);
  if (schedule.spacing == Spacing::own && sigmas.size() > 1) {
    // diffusers ends at the lowest sigma of training, which a fixed shift has moved once already.
    const bool dynamic = config.get("use_dynamic_shifting", false);
    const double last = shifted(1.0 / training_steps_, dynamic ? 1 : shift);
    for (size_t i = 0; i < sigmas.size(); ++i) {
      sigmas[i] =
          std::lerp(1, last, static_cast<double>(i) / static_cast<double>(sigmas.size() - 1));
    }
  }
  shift_sigmas(sigmas, shift, config);
  respace(sigmas, config);
  keep_if_exact(sigmas, schedule, warnings);
  sigmas.erase(sigmas.begin(), sigmas.begin() + schedule.skipped);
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
    return latents.sub(prediction, sigma).lerp(noise.draw_float32(latents.sizes()), next);
  }
  return latents.add(prediction, next - sigma);
}

}  // namespace weft
