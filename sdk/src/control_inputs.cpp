#include "weft/control_inputs.h"

#include "weft/request_keys.h"

namespace weft {

std::vector<ComponentUse> controlnets_of(const ModelInfo& model) {
  std::vector<ComponentUse> uses;
  while (model.has(controlnet_name(uses.size()))) {
    uses.push_back({controlnet_name(uses.size()), Role::controlnet});
  }
  if (uses.empty()) {
    throw InputError("model.controlnet: missing; a control_image needs the folder of a ControlNet");
  }
  return uses;
}

std::vector<double> ControlInput::scales(int64_t steps) const {
  const auto share = [&](int64_t step) {
    return static_cast<double>(step) / static_cast<double>(steps);
  };
  std::vector<double> by_step;
  by_step.reserve(steps);
  for (int64_t step = 0; step < steps; ++step) {
    by_step.push_back(share(step) < start || share(step + 1) > end ? 0 : scale);
  }
  return by_step;
}

Tensor ControlInput::tokens(const Components& components, const Extent& size, const TokenGrid& grid,
                            Noise& noise) const {
  const Encoding encoding = components.encode_picture("vae", picture->pixels(size));
  return grid.pack(encoding.sample(noise.draw(encoding.mode().sizes())));
}

std::vector<ControlInput> read_controls(const ModelInfo& model, const Settings& request) {
  const std::vector<ComponentUse> nets = controlnets_of(model);
  constexpr size_t kMostPictures = 16;
  const auto pictures = model.pictures(request, "control_image", kMostPictures);
  const size_t count = nets.size() > 1 ? nets.size() : pictures.size();
  if (read_for_each<std::string>(request, "control_image", count, "ControlNet").empty()) {
    throw request.missing("control_image", "the path of a picture");
  }
  const auto scales = read_for_each(request, "controlnet_conditioning_scale", count, "control", 1);
  const auto starts = read_for_each(request, "control_guidance_start", count, "control", 0);
  const auto ends = read_for_each(request, "control_guidance_end", count, "control", 1);

  std::vector<ControlInput> controls;
  for (size_t i = 0; i < count; ++i) {
    if (starts[i] < 0 || starts[i] >= ends[i] || ends[i] > 1) {
      throw request.error(
          ends[i] > 1 || starts[i] == 0 ? "control_guidance_end" : "control_guidance_start",
          concat("expected 0 <= start < end <= 1, found ", starts[i], " and ", ends[i]));
    }
    controls.push_back(
        {nets[i % nets.size()].name, pictures[i % pictures.size()], scales[i], starts[i], ends[i]});
  }
  return controls;
}

std::map<int64_t, int64_t> land_evenly(int64_t blocks, int64_t residuals) {
  std::map<int64_t, int64_t> landings;
  for (int64_t block = 0; block < blocks && residuals > 0; ++block) {
    landings[block] = block / divide_up(blocks, residuals);
  }
  return landings;
}

}  // namespace weft
