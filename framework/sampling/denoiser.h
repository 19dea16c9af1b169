#pragma once

#include "framework/parallel/group.h"
#include "framework/sampling/observer.h"
#include "weft/pipeline.h"
#include "weft/plans.h"

namespace weft {

struct Expert {
  std::string name;
  const Transformer* transformer;
  CpPlan plan;
};

/// The loops over steps, branches and blocks. Every rank holds the whole latents between steps.
struct Denoiser {
  /// Returns the final latents. On an accelerator it waits for the device only after the last step.
  Tensor run(const Task& task, const std::vector<NamedTensors>& branches, Scheduler& scheduler,
             Noise& noise, Observer& observer) const;

  std::vector<Expert> experts;
  Placement placement;
  Group group;
};

}  // namespace weft
