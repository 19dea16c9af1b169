#include "pipeline.h"

#include "picture_task.h"

namespace weft::flux {

const Siblings& siblings() {
  static const Siblings all = {
      {"FluxPipeline", {}},
      {"FluxImg2ImgPipeline", {.image = true}},
      {"FluxInpaintPipeline", {.image = true, .mask = true}},
      {"FluxControlNetPipeline", {.control = true}},
      {"FluxControlNetImg2ImgPipeline", {.image = true, .control = true}},
      {"FluxControlNetInpaintPipeline", {.image = true, .mask = true, .control = true}}};
  return all;
}

FluxPipeline::FluxPipeline(const ModelInfo& info, InputKinds kinds) : model_(info), kinds_(kinds) {
  model_.require_extra_channels(0);
}

std::vector<ComponentUse> FluxPipeline::components() const {
  std::vector<ComponentUse> uses = model_.components(kinds_ != InputKinds());
  if (kinds_.control) {
    std::ranges::copy(controlnets_of(*model_.info), std::back_inserter(uses));
  }
  return uses;
}

std::map<std::string, double> FluxPipeline::recommended_settings() const {
  const bool dev = model_.transformer.embeds_guidance;  // schnell does not
  const auto side = static_cast<double>(model_.usual_size().width);
  return {{"width", side},
          {"height", side},
          {"num_inference_steps", dev ? 50 : 4},
          {"guidance_scale", dev ? 3.5 : 0},
          {"max_sequence_length", dev ? 512 : 256}};
}

std::optional<std::string> FluxPipeline::sibling_for(const Settings& request) const {
  return sibling_among(siblings(), request);
}

std::unique_ptr<Task> FluxPipeline::accept(const Settings& request, Warnings& warnings) const {
  const PictureInputs inputs(*model_.info, request, kinds_);
  const Extent size =
      inputs.read_size(request, model_.usual_size(), model_.pixels_per_token, warnings);
  const PictureTask::Defaults defaults{.guidance = kinds_ == InputKinds() ? 3.5 : 7};
  return std::make_unique<PictureTask>(model_, request, inputs, size, defaults, warnings);
}

}  // namespace weft::flux
