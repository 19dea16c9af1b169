#include "pipeline.h"

#include "conditions.h"

namespace weft::ltx_video {
namespace {

class FirstFrameTask : public VideoTask {
 public:
  FirstFrameTask(const Model& model, const Settings& request, std::shared_ptr<const Picture> first,
                 Warnings& warnings)
      : VideoTask(model, Recipe::original, request, usual_like(first->extent(), model, request),
                  warnings),
        first_(std::move(first)) {}

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    const Tensor held = grid().with_frames(1).pack(
        components.encode_picture("vae", first_->pixels(extent())).sample(noise));
    return start_from_first_frame(held, initial_latents(noise), grid());
  }

 private:
  std::shared_ptr<const Picture> first_;
};

}  // namespace

std::map<std::string, double> LtxPipeline::recommended_settings() const {
  std::map<std::string, double> settings = {{"width", 704},
                                            {"height", 480},
                                            {"num_frames", 161},
                                            {"num_inference_steps", 50},
                                            {"guidance_scale", 3}};
  if (model_.space.decoder_denoises) {
    settings.insert({{"decode_timestep", 0.05}, {"decode_noise_scale", 0.025}});
  }
  return settings;
}

std::map<std::string, std::string> LtxPipeline::recommended_texts() const {
  return {{"negative_prompt", "worst quality, inconsistent motion, blurry, jittery, distorted"}};
}

std::optional<std::string> LtxPipeline::sibling_for(const Settings& request) const {
  for (const char* key : {"conditions", "video", "latents", "frame_index", "strength"}) {
    if (request.set_by_user(key)) {
      return ConditionPipeline::kName;
    }
  }
  return request.set_by_user("image") ? std::optional(ImageToVideoPipeline::kName) : std::nullopt;
}

std::unique_ptr<Task> LtxPipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<VideoTask>(model_, Recipe::original, request, VideoTask::kUsual,
                                     warnings);
}

std::unique_ptr<Task> ImageToVideoPipeline::accept(const Settings& request,
                                                   Warnings& warnings) const {
  return std::make_unique<FirstFrameTask>(model(), request, model().info->picture(request, "image"),
                                          warnings);
}

}  // namespace weft::ltx_video
