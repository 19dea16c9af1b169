#pragma once

#include "weft/patches.h"
#include "weft/pipeline.h"

namespace weft {

/// The job's ControlNets. Throws an InputError if it has none.
std::vector<ComponentUse> controlnets_of(const ModelInfo& model);

/// A `control_image`, the ControlNet that reads it, and when and how much it counts.
struct ControlInput {
  /// For a result that takes this many steps.
  std::vector<double> scales(int64_t steps) const;
  /// The picture's latents, of which each result draws a sample of its own.
  Tensor tokens(const Components& components, const Extent& size, const TokenGrid& grid,
                Noise& noise) const;

  std::string component;
  std::shared_ptr<const Picture> picture;
  double scale;
  double start;  // as shares of the steps
  double end;
};

/// One for each ControlNet, or for each picture if there is just one ControlNet.
std::vector<ControlInput> read_controls(const ModelInfo& model, const Settings& request);

/// Gives each of a ControlNet's residuals to as many consecutive blocks: see Control::landings.
std::map<int64_t, int64_t> land_evenly(int64_t blocks, int64_t residuals);

}  // namespace weft
