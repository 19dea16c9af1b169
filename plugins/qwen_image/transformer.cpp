#include "transformer.h"

namespace weft::qwen_image {

QwenImageTransformer::QwenImageTransformer(const Settings& config, const Weights& weights)
    : trunk_(config, weights),
      last_(weights, trunk_.config().width, trunk_.config().out_channels, kNormEps) {}

std::unique_ptr<Pass> QwenImageTransformer::prepare(const NamedTensors& conditioning,
                                                    const Tensor& timesteps,
                                                    const Sequence& sequence) const {
  return std::make_unique<HeadedPass<Trunk::Bound>>(
      Trunk::Bound(trunk_, conditioning, timesteps, sequence), last_);
}

}  // namespace weft::qwen_image
