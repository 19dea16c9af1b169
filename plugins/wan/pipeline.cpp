#include "pipeline.h"

#include "image_to_video.h"
#include "video_task.h"

namespace weft::wan {

std::map<std::string, double> WanPipeline::recommended_settings() const {
  if (model_.boundary) {
    return {{"width", 1280},       {"height", 720},         {"num_frames", 81},
            {"guidance_scale", 4}, {"guidance_scale_2", 3}, {"num_inference_steps", 40}};
  }
  const bool is_ti2v = model_.is_ti2v;
  return {{"width", is_ti2v ? 1280 : 832},
          {"height", is_ti2v ? 704 : 480},
          {"num_frames", is_ti2v ? 121 : 81},
          {"guidance_scale", 5},
          {"num_inference_steps", 50}};
}

std::map<std::string, std::string> WanPipeline::recommended_texts() const {
  return {{"negative_prompt",
           "色调艳丽，过曝，静态，细节模糊不清，字幕，风格，作品，画作，画面，静止，整体发灰，"
           "最差质量，低质量，JPEG压缩残留，丑陋的，残缺的，多余的手指，画得不好的手部，"
           "画得不好的脸部，畸形的，毁容的，形态畸形的肢体，手指融合，静止不动的画面，"
           "杂乱的背景，三条腿，背景人很多，倒着走"}};
}

std::optional<std::string> WanPipeline::sibling_for(const Settings& request) const {
  return model_.is_ti2v && request.set_by_user("image") ? std::optional(ImageToVideoPipeline::kName)
                                                        : std::nullopt;
}

std::unique_ptr<Task> WanPipeline::accept(const Settings& request, Warnings& warnings) const {
  model_.require_experts("WanTransformer3DModel");
  model_.require_of_experts("in_channels", 16, model_.transformer.out_channels);
  return std::make_unique<VideoTask>(model_, request, VideoTask::Inputs(), warnings);
}

}  // namespace weft::wan
