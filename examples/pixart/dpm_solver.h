#pragma once

#include <weft/scheduler.h>
#include <weft/settings.h>

namespace pixart {

/// DPM-Solver++ of the first or second order, for a model that predicts noise.
class DpmSolver : public weft::Scheduler {
 public:
  DpmSolver(const weft::Settings& config, const weft::Schedule& schedule, weft::Warnings& warnings);

  std::vector<float> timesteps() const override { return timesteps_; }
  float training_steps() const override { return training_steps_; }
  weft::Tensor step(int64_t index, const weft::Tensor& prediction, const weft::Tensor& latents,
                    weft::Noise& noise) override;

 private:
  float training_steps_;
  bool is_second_order_;
  std::vector<float> timesteps_;
  std::vector<double> sigmas_;  // noise over signal, before each step and after the last
  weft::Tensor last_clean_;
};

}  // namespace pixart
