#include "controlnet.h"

#include <ATen/ops/silu.h>

#include "weft/patches.h"

namespace weft::flux {
namespace {

constexpr int64_t kHintWidth = 16;
constexpr int64_t kHintLevels = 3;

}  // namespace

HintEncoder::HintEncoder(const Weights& weights, int64_t channels)
    : in_(weights / "conv_in", 3, kHintWidth, 3),
      out_(weights / "conv_out", kHintWidth, channels, 3) {
  for (int64_t level = 0; level < kHintLevels; ++level) {
    levels_.emplace_back(Conv(weights / "blocks" / (2 * level), kHintWidth, kHintWidth, 3),
                         DownsamplingConv(weights / "blocks" / (2 * level + 1), kHintWidth,
                                          DownsamplingConv::Padding::all));
  }
}

Tensor HintEncoder::operator()(const Tensor& pixels, const Tensor& positions) const {
  Tensor x = at::silu(in_(pixels));
  for (const auto& [conv, halve] : levels_) {
    x = at::silu(halve(at::silu(conv(x))));
  }
  const TokenGrid grid{.rows = x.size(2) / kPatch, .columns = x.size(3) / kPatch, .patch = kPatch};
  const Tensor whole = positions.to(at::kLong);
  return grid.pack(out_(x)).index_select(0,
                                         whole.select(1, 2).add(whole.select(1, 1), grid.columns));
}

FluxControlNet::FluxControlNet(const Settings& config, const Weights& weights)
    : trunk_(config, weights),
      control_in_(weights / "controlnet_x_embedder", trunk_.config().channels,
                  trunk_.config().width) {
  const ControlConfig control(config);
  const int64_t width = trunk_.config().width;
  if (control.reads_pixels()) {
    config.integer("patch_size", 1, {kPatch, kPatch});
    hint_.emplace(weights / "input_hint_block", control.hint_channels);
  }
  if (control.modes > 0) {
    modes_ = weights.parameter("controlnet_mode_embedder.weight", {control.modes, width});
  }
  taps_ =
      (weights / "controlnet_blocks").stack<Linear>(trunk_.config().double_blocks, width, width);
  std::ranges::move((weights / "controlnet_single_blocks")
                        .stack<Linear>(trunk_.config().single_blocks, width, width),
                    std::back_inserter(taps_));
}

std::unique_ptr<ControlPass> FluxControlNet::prepare(const NamedTensors& conditioning,
                                                     const Tensor& timesteps,
                                                     const Sequence& sequence) const {
  const Tensor mode =
      modes_.defined() ? conditioning.at(input::kMode).type_as(modes_).mm(modes_) : Tensor();
  const Tensor& control = conditioning.at(input::kControl);
  return std::make_unique<TappedPass<Trunk::Bound>>(
      Trunk::Bound(trunk_, conditioning, timesteps, sequence, mode),
      control_in_(hint_ ? (*hint_)(control, conditioning.at(input::kImagePositions)) : control),
      taps_);
}

}  // namespace weft::flux
