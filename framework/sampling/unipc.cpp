#include "framework/sampling/unipc.h"

#include <ATen/TensorOperators.h>

#include <algorithm>
#include <cmath>

#include "framework/sampling/flow_sigmas.h"
#include "weft/config_checks.h"

namespace weft {
namespace {

void require_flow(const Settings& config) {
  config.choice("prediction_type", {"flow_prediction"});
  if (!config.get("use_flow_sigmas", false)) {
    throw config.error("use_flow_sigmas", "only true is supported");
  }
  require_default(config, "predict_x0", true);
  for (const char* key :
       {"thresholding", "use_karras_sigmas", "use_exponential_sigmas", "use_beta_sigmas"}) {
    require_default(config, key, false);
  }
}

/// The weights w for which the sum of w[j] * nodes[j]^i is moments[i], for each i below the count
/// of nodes: those that integrate each Lagrange polynomial.
std::vector<double> quadrature(const std::vector<double>& nodes,
                               const std::vector<double>& moments) {
  std::vector<double> weights;
  for (size_t j = 0; j < nodes.size(); ++j) {
    std::vector<double> rest = moments;
    for (size_t k = 0; k < nodes.size(); ++k) {
      for (size_t i = 0; k != j && i + 1 < rest.size(); ++i) {
        rest[i] = (rest[i + 1] - nodes[k] * rest[i]) / (nodes[j] - nodes[k]);
      }
    }
    weights.push_back(rest[0]);
  }
  return weights;
}

}  // namespace

UniPc::UniPc(const Settings& config, const Schedule& schedule, Warnings& warnings)
    : training_steps_(static_cast<float>(config.dimension("num_train_timesteps", 1000))),
      order_(config.integer("solver_order", 2, {1, 8})),
      lower_order_final_(config.get("lower_order_final", true)),
      bh2_(config.choice("solver_type", {"bh2", "bh1"}) == "bh2"),
      uncorrected_(config.get<std::vector<int64_t>>("disable_corrector", {})),
      sigmas_(schedule.sigmas) {
  require_flow(config);
  if (config.set_by_user("shift")) {  // by spelling alone, base_shift is as near
    throw config.error("shift", "unknown key; did you mean flow_shift?");
  }
  if (schedule.spacing == Spacing::own) {
    const double step = (1.0 / training_steps_ - 1) / static_cast<double>(sigmas_.size());
    for (size_t i = 0; i < sigmas_.size(); ++i) {
      sigmas_[i] = static_cast<double>(i) * step + 1;
    }
  }
  shift_sigmas(sigmas_, read_shift(config, "flow_shift", schedule.tokens, warnings), config);
  keep_if_exact(sigmas_, schedule, warnings);
  if (constexpr double kMargin = 1e-6; sigmas_[0] > 1 - kMargin) {
    sigmas_[0] -= kMargin;  // lambda is infinite at 1
  }
  for (double& sigma : sigmas_) {
    timesteps_.push_back(static_cast<float>(std::trunc(sigma * training_steps_)));
    sigma = static_cast<float>(sigma);  // near 1, lambda depends on this rounding
  }
  const bool to_zero = config.choice("final_sigmas_type", {"zero", "sigma_min"}) == "zero";
  sigmas_.push_back(to_zero ? 0 : sigmas_.back());
}

int64_t UniPc::order_at(int64_t index) const {
  const int64_t left = lower_order_final_ ? std::ssize(timesteps_) - index : order_;
  return std::min({order_, index + 1, left});
}

double UniPc::lambda(int64_t index) const { return std::log(1 / sigmas_[index] - 1); }

Tensor UniPc::advance(int64_t index, const Tensor& arrival) const {
  const double next = sigmas_[index + 1];
  const Tensor& newest = estimates_.front();
  const double h = lambda(index + 1) - lambda(index);
  if (next == 0 || h == 0) {
    return next == 0 ? newest : start_;
  }
  const double phi = std::expm1(-h);
  const double scale = bh2_ ? phi : -h;

  std::vector<double> nodes;  // where the other estimates were made, in units of this step
  std::vector<Tensor> others;
  for (int64_t back = 1; back < order_at(index); ++back) {
    nodes.push_back((lambda(index - back) - lambda(index)) / h);
    others.push_back(estimates_[back]);
  }
  if (arrival.defined()) {
    nodes.push_back(1);
    others.push_back(arrival);
  }
  std::vector<double> moments;
  double higher_phi = phi;
  double factorial = 1;
  while (moments.size() < nodes.size()) {
    factorial *= static_cast<double>(moments.size() + 1);
    higher_phi = higher_phi / -h - 1 / factorial;
    moments.push_back(higher_phi * factorial / scale);
  }
  const std::vector<double> weights =
      nodes.size() == 1 ? std::vector{0.5} : quadrature(nodes, moments);

  Tensor result = (start_ * (next / sigmas_[index])).sub_(newest, (1 - next) * phi);
  for (size_t i = 0; i < nodes.size(); ++i) {
    result.sub_(others[i] - newest, (1 - next) * scale * weights[i] / nodes[i]);
  }
  return result;
}

Tensor UniPc::step(int64_t index, const Tensor& prediction, const Tensor& latents,
                   Noise& /*noise*/) {
  const Tensor estimate = latents.sub(prediction, sigmas_[index]);
  const bool corrects = index > 0 && !std::ranges::contains(uncorrected_, index - 1);
  start_ = corrects ? advance(index - 1, estimate) : latents;
  estimates_.push_front(estimate);
  estimates_.resize(std::min<size_t>(estimates_.size(), order_));
  return advance(index, {});
}

}  // namespace weft
