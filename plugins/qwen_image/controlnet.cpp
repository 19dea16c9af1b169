#include "controlnet.h"

namespace weft::qwen_image {

QwenImageControlNet::QwenImageControlNet(const Settings& config, const Weights& weights)
    : trunk_(config, weights),
      control_in_(weights / "controlnet_x_embedder",
                  trunk_.config().channels + config.integer("extra_condition_channels", 0, {0, 0}),
                  trunk_.config().width),
      taps_((weights / "controlnet_blocks")
                .stack<Linear>(trunk_.config().blocks, trunk_.config().width,
                               trunk_.config().width)) {}

std::unique_ptr<ControlPass> QwenImageControlNet::prepare(const NamedTensors& conditioning,
                                                          const Tensor& timesteps,
                                                          const Sequence& sequence) const {
  return std::make_unique<TappedPass<Trunk::Bound>>(
      Trunk::Bound(trunk_, conditioning, timesteps, sequence),
      control_in_(conditioning.at(input::kControl)), taps_);
}

}  // namespace weft::qwen_image
