#include "dpm_solver.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linspace.h>
#include <weft/config_checks.h>

#include <cmath>

namespace pixart {
namespace {

/// By timestep of the training, in float32 as diffusers has them.
weft::Tensor training_sigmas(const weft::Settings& config, int64_t count) {
  const double first = config.get("beta_start", 0.0001);
  const double last = config.get("beta_end", 0.02);
  const weft::Tensor betas = config.choice("beta_schedule", {"linear", "scaled_linear"}) == "linear"
                                 ? at::linspace(first, last, count)
                                 : at::linspace(std::sqrt(first), std::sqrt(last), count).square();
  const weft::Tensor signal = (1 - betas).cumprod(0);
  return ((1 - signal) / signal).sqrt();
}

void refuse_other_methods(const weft::Settings& config) {
  config.choice("algorithm_type", {"dpmsolver++"});
  config.choice("solver_type", {"midpoint"});
  config.choice("prediction_type", {"epsilon"});
  config.choice("timestep_spacing", {"linspace"});
  config.choice("final_sigmas_type", {"zero"});
  for (const char* key :
       {"thresholding", "use_karras_sigmas", "use_exponential_sigmas", "use_beta_sigmas",
        "use_lu_lambdas", "use_flow_sigmas", "rescale_betas_zero_snr"}) {
    weft::require_default(config, key, false);
  }
  if (config.find<std::vector<double>>("trained_betas")) {
    throw config.error("trained_betas", "expected none");
  }
}

/// The share of the clean latents in latents of this noise.
double signal_at(double sigma) { return 1 / std::hypot(sigma, 1); }

}  // namespace

DpmSolver::DpmSolver(const weft::Settings& config, const weft::Schedule& schedule,
                     weft::Warnings& /*warnings*/)
    : training_steps_(static_cast<float>(config.dimension("num_train_timesteps", 1000))),
      is_second_order_(config.integer("solver_order", 2, {1, 2}) == 2) {
  refuse_other_methods(config);
  if (schedule.spacing != weft::Spacing::own || schedule.skipped > 0) {
    throw weft::InputError(
        "DPMSolverMultistepScheduler spaces its own steps, which this pipeline does not allow");
  }
  const weft::Tensor all = training_sigmas(config, static_cast<int64_t>(training_steps_));
  const auto usable = (-all.log() >= config.get("lambda_min_clipped", -1e30)).sum().item<int64_t>();
  if (schedule.steps() >= usable) {
    throw weft::InputError("num_inference_steps: expected fewer than ", usable);
  }
  const double stride = static_cast<double>(usable - 1) / static_cast<double>(schedule.steps());
  for (int64_t left = schedule.steps(); left > 0; --left) {
    const int64_t timestep = std::lrint(static_cast<double>(left) * stride);
    timesteps_.push_back(static_cast<float>(timestep));
    sigmas_.push_back(all[timestep].item<double>());
  }
  sigmas_.push_back(0);
}

weft::Tensor DpmSolver::step(int64_t index, const weft::Tensor& prediction,
                             const weft::Tensor& latents, weft::Noise& /*noise*/) {
  const double sigma = sigmas_[index];
  const double next = sigmas_[index + 1];
  const weft::Tensor scaled = latents / signal_at(sigma);
  weft::Tensor clean = scaled - sigma * prediction;
  const weft::Tensor before = std::exchange(last_clean_, clean);
  if (is_second_order_ && index > 0 && next > 0) {
    // Extrapolated to the middle of the step, in the log of the noise.
    clean = clean +
            (clean - before) * (std::log(sigma / next) / std::log(sigmas_[index - 1] / sigma) / 2);
  }
  return clean.lerp(scaled, next / sigma) * signal_at(next);
}

}  // namespace pixart
