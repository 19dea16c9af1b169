#pragma once

#include "trunk.h"

namespace weft::qwen_image {

namespace input {
constexpr const char* kControl = "controlnet_cond";  // [image tokens, channels]
}  // namespace input

class QwenImageControlNet : public ControlNet {
 public:
  QwenImageControlNet(const Settings& config, const Weights& weights);

  int64_t block_count() const override { return trunk_.config().blocks; }
  std::unique_ptr<ControlPass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                       const Sequence& sequence) const override;

 private:
  Trunk trunk_;
  Linear control_in_;
  std::vector<Linear> taps_;
};

}  // namespace weft::qwen_image
