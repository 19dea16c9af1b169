#include "transformer.h"

namespace weft::flux {

FluxTransformer::FluxTransformer(const Settings& config, const Weights& weights)
    : trunk_(config, weights),
      last_(weights, trunk_.config().width, trunk_.config().out_channels, kNormEps) {
  config.integer("patch_size", 1, {1, 1});
}

std::unique_ptr<Pass> FluxTransformer::prepare(const NamedTensors& conditioning,
                                               const Tensor& timesteps,
                                               const Sequence& sequence) const {
  return std::make_unique<HeadedPass<Trunk::Bound>>(
      Trunk::Bound(trunk_, conditioning, timesteps, sequence), last_);
}

}  // namespace weft::flux
