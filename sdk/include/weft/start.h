#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/noise.h"
#include "weft/patches.h"
#include "weft/token_runs.h"

namespace weft {

/// One step of one result, for a task to take.
struct Step {
  double sigma;       // the noise level before it, from 1 down
  double next_sigma;  // and after it; zero after the last
  Noise* noise;
  /// The guided prediction. The tokens may be more than the latents, but are as many in each step.
  std::function<Tensor(const Tensor& tokens)> predict;
  /// The scheduler's step.
  std::function<Tensor(const Tensor& prediction, const Tensor& latents)> integrate;
};

/// Returns the latents after the step.
using StepTaker = std::function<Tensor(const Step&, const Tensor& latents)>;

Tensor take_plain_step(const Step& step, const Tensor& latents);

/// The transformer sees more tokens after the latents. What it predicts for them is dropped.
StepTaker steps_with_tokens(Tensor references);

/// The transformer sees more channels in each token.
StepTaker steps_with_channels(Tensor condition);

/// One use of a ControlNet. It runs on the positive branch, and steers all.
struct Control {
  std::string component;
  NamedTensors conditioning;            // over that branch's
  std::vector<double> scales;           // by step; where it is zero the ControlNet does not run
  std::map<int64_t, int64_t> landings;  // after a block of the transformer, the residual to add
};

/// Where one result begins, and how it goes on.
struct Start {
  Tensor latents;
  StepTaker take_step = take_plain_step;
  NamedTensors conditioning = {};   // over every branch's
  std::vector<TokenRun> runs = {};  // if the tokens do not all have the step's timestep
  std::vector<Control> controls = {};
};

/// The first frame's tokens are `held`, at timestep zero. The other frames start as `noise`.
Start start_from_first_frame(const Tensor& held, const Tensor& noise, TokenGrid grid);

}  // namespace weft
