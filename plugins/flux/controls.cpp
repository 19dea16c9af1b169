#include "controls.h"

#include <ATen/ops/arange.h>

#include "weft/config_checks.h"
#include "weft/request_keys.h"

namespace weft::flux {
namespace {

/// Double blocks steer double blocks, and single ones single ones. The residuals of a ControlNet
/// that reads pixels take turns.
std::map<int64_t, int64_t> landings_of(const Config& net, bool take_turns,
                                       const Config& transformer) {
  std::map<int64_t, int64_t> landings = land_evenly(transformer.double_blocks, net.double_blocks);
  for (auto& [block, residual] : landings) {
    residual = take_turns ? block % net.double_blocks : residual;
  }
  for (const auto& [block, residual] : land_evenly(transformer.single_blocks, net.single_blocks)) {
    landings[transformer.double_blocks + block] = net.double_blocks + residual;
  }
  return landings;
}

void require_fits(const Settings& net, const Config& transformer) {
  net.choice("_class_name", {"FluxControlNetModel"});
  require_fit(net, "in_channels", 64, transformer.channels);
  require_fit(net, "num_attention_heads", 24, transformer.heads);
  require_fit(net, "attention_head_dim", 128, transformer.head_size);
  require_fit(net, "joint_attention_dim", 4096, transformer.text_width);
  require_fit(net, "pooled_projection_dim", 768, transformer.pooled_width);
}

}  // namespace

Controls::Controls(const Model& model, const Settings& request,
                   const std::vector<ControlInput>& inputs, Warnings& warnings) {
  if (inputs.empty()) {
    return;
  }
  const auto modes = read_for_each<int64_t>(request, "control_mode", inputs.size(), "control");
  bool takes_modes = false;
  for (const ControlInput& input : inputs) {
    const Settings config = model.info->config(input.component);
    require_fits(config, model.transformer);
    const Config net(config);
    const ControlConfig control(config);
    const int64_t mode = modes.empty() ? -1 : modes[uses_.size()];
    if (control.modes > 0 && (mode < 0 || mode >= control.modes)) {
      throw request.error("control_mode",
                          concat(input.component, " is a Union, and needs one from 0 to ",
                                 control.modes - 1, modes.empty() ? "" : concat("; found ", mode)));
    }
    takes_modes = takes_modes || control.modes > 0;
    embed_guidance_ = embed_guidance_ || net.embeds_guidance;
    uses_.push_back(
        {input, control, mode, landings_of(net, control.reads_pixels(), model.transformer)});
  }
  if (!modes.empty() && !takes_modes) {
    warnings.emplace_back("control_mode has no effect: no ControlNet has modes");
  }
}

std::vector<Control> Controls::encode(const Components& components, const Extent& size,
                                      const TokenGrid& grid, int64_t steps, Noise& noise) const {
  std::vector<Control> controls;
  for (const Use& use : uses_) {
    const NamedTensors conditioning = {
        {input::kControl, use.config.reads_pixels()
                              ? use.input.picture->pixels(size)
                              : use.input.tokens(components, size, grid, noise)},
        {input::kMode, at::arange(use.config.modes).eq(use.mode).to(at::kFloat).unsqueeze(0)}};
    controls.push_back({use.input.component, conditioning, use.input.scales(steps), use.landings});
  }
  return controls;
}

}  // namespace weft::flux
