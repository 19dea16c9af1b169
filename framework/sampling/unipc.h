#pragma once

#include <deque>

#include "weft/scheduler.h"
#include "weft/settings.h"

namespace weft {

/// diffusers' UniPCMultistepScheduler, for models that predict a flow (Zhao et al., 2023).
class UniPc : public Scheduler {
 public:
  UniPc(const Settings& config, const Schedule& schedule, Warnings& warnings);

  std::vector<float> timesteps() const override { return timesteps_; }
  float training_steps() const override { return training_steps_; }
  Tensor step(int64_t index, const Tensor& prediction, const Tensor& latents,
              Noise& noise) override;

 private:
  int64_t order_at(int64_t index) const;
  /// The log of the odds of picture against noise.
  double lambda(int64_t index) const;
  /// Takes `start_` from sigma `index` to the next. Given the estimate made there, it corrects.
  Tensor advance(int64_t index, const Tensor& arrival) const;

  float training_steps_;
  int64_t order_;
  bool lower_order_final_;
  bool bh2_;
  std::vector<int64_t> uncorrected_;
  std::vector<double> sigmas_;  // one more than there are steps
  std::vector<float> timesteps_;

  Tensor start_;
  std::deque<Tensor> estimates_;  // of the clean latents, the newest first
};

}  // namespace weft
