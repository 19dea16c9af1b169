#pragma once

#include "trunk.h"
#include "weft/layers/conv.h"

namespace weft::flux {

namespace input {
/// [image tokens, channels]; for a ControlNet that reads pixels, [1, 3, height, width].
constexpr const char* kControl = "controlnet_cond";
constexpr const char* kMode = "controlnet_mode";  // a one-hot row, for a Union
}  // namespace input

/// What FluxControlNetModel's config has beyond a Config.
struct ControlConfig {
  explicit ControlConfig(const Settings& config)
      : modes(config.integer("num_mode", 0, {0, 1024})),
        hint_channels(config.integer("conditioning_embedding_channels", 0, {0, 1024})) {}
  bool reads_pixels() const { return hint_channels > 0; }

  int64_t modes;
  int64_t hint_channels;
};

/// The convolutions with which XLabs' ControlNets read pixels, where others have the VAE.
class HintEncoder {
 public:
  HintEncoder(const Weights& weights, int64_t channels);
  /// The tokens at these positions.
  Tensor operator()(const Tensor& pixels, const Tensor& positions) const;

 private:
  Conv in_;
  std::vector<std::pair<Conv, DownsamplingConv>> levels_;
  Conv out_;
};

class FluxControlNet : public ControlNet {
 public:
  FluxControlNet(const Settings& config, const Weights& weights);

  int64_t block_count() const override { return trunk_.config().blocks(); }
  std::unique_ptr<ControlPass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                       const Sequence& sequence) const override;

 private:
  Trunk trunk_;
  std::optional<HintEncoder> hint_;
  Linear control_in_;
  Tensor modes_;  // [modes, width], in a Union
  std::vector<Linear> taps_;
};

}  // namespace weft::flux
