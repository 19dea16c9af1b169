#pragma once

#include "weft/scheduler.h"
#include "weft/settings.h"

namespace weft {

/// diffusers' FlowMatchEulerDiscreteScheduler.
class FlowMatchEuler : public Scheduler {
 public:
  FlowMatchEuler(const Settings& config, const Schedule& schedule, Warnings& warnings);

  std::vector<float> timesteps() const override;
  float training_steps() const override { return training_steps_; }
  Tensor step(int64_t index, const Tensor& prediction, const Tensor& latents,
              Noise& noise) override;

 private:
  std::vector<float> sigmas_;  // one more than there are steps
  float training_steps_;
  bool stochastic_;
};

}  // namespace weft
