#pragma once

#include "framework/sampling/branches.h"
#include "weft/pipeline.h"

namespace weft {

/// All that one result's steps begin with.
struct Encoded {
  std::vector<NamedTensors> conditioning;
  Start start;
};

/// The steps that skipped blocks, counted from 0, by expert and branch: "transformer/positive".
using SkippedSteps = std::map<std::string, std::vector<int64_t>>;

/// The noise level before the first step; zero without a scheduler.
double first_sigma(const Scheduler* scheduler);

/// Takes the steps of one result. Every rank holds the whole latents between them.
class Denoiser {
 public:
  /// It keeps references. `cache` may be null.
  Denoiser(const Stacks& stacks, const Mesh& mesh, const Task& task, const Encoded& encoded,
           Scheduler& scheduler, const CacheMethod* cache, Noise& noise, Observer& observer);

  /// Takes every step. On an accelerator it waits for the device only after the last, unless a
  /// cache probes.
  Tensor run();
  /// Of all the branches, so every rank must ask.
  SkippedSteps skipped_steps() const;

  int64_t steps() const { return std::ssize(expert_at_); }
  /// Whether two steps run the same blocks, as far as that can be foreseen.
  bool are_alike(int64_t step, int64_t other) const;
  /// Returns the latents after a step. Without `integrates`, the scheduler is left out.
  Tensor take(int64_t step, const Tensor& latents, bool integrates = true);

 private:
  Tensor predict(int64_t step, const Tensor& tokens);

  const Stacks* stacks_;
  const Mesh* mesh_;
  const Task* task_;
  const Encoded* encoded_;
  Scheduler* scheduler_;
  const CacheMethod* cache_;
  Noise* noise_;
  Observer* observer_;
  Placement placement_;
  Tensor timesteps_;
  std::vector<double> sigmas_;  // one more than there are steps
  std::vector<size_t> expert_at_;
  Tensor skips_;  // [branches, steps] on the host: 1 where one of this rank's skipped
  std::optional<Branches> branches_;
  size_t expert_ = 0;  // that they belong to
};

}  // namespace weft
