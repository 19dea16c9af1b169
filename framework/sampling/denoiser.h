#pragma once

#include "framework/sampling/branches.h"
#include "weft/pipeline.h"

namespace weft {

/// Which expert takes each step.
std::vector<size_t> experts_by_step(const Task& task, const Scheduler& scheduler);

/// The loop over steps. Every rank holds the whole latents between them.
struct Denoiser {
  /// Returns the final latents. On an accelerator it waits for the device only after the last step.
  Tensor run(const Task& task, const std::vector<NamedTensors>& conditioning, Scheduler& scheduler,
             Noise& noise, Observer& observer) const;

  std::vector<Expert> experts;
  Mesh mesh;
};

}  // namespace weft
