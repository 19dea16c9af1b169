#include "image_to_video.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include "transformer.h"
#include "video_task.h"
#include "weft/config_checks.h"

namespace weft::wan {
namespace {

using Pictures = std::vector<std::shared_ptr<const Picture>>;

constexpr const char* kEncoder = "image_encoder";
constexpr double kMostOblong = 100;  // the image processor may enlarge a picture before it crops it

class HeldFrameTask : public VideoTask {
 public:
  HeldFrameTask(const Model& model, const Settings& request, std::shared_ptr<const Picture> first,
                Warnings& warnings)
      : VideoTask(model, request, {first->extent()}, warnings), first_(std::move(first)) {}

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    const Tensor held = grid().with_frames(1).pack(
        components.encode_picture("vae", first_->pixels(extent())).mode());
    return start_from_first_frame(held, initial_latents(noise), grid());
  }

 private:
  std::shared_ptr<const Picture> first_;
};

class KeyFramesTask : public VideoTask {
 public:
  KeyFramesTask(const Model& model, const Settings& request, Pictures ends,
                const std::optional<ClipProcessor>& processor, Warnings& warnings)
      : VideoTask(model, request, {ends.front()->extent()}, warnings),
        ends_(std::move(ends)),
        processor_(processor ? &*processor : nullptr) {
    if (ends_.size() > 1 && extent().frames == 1) {
      throw request.error("last_image", "a video of one frame has no room for it");
    }
    for (const auto& picture : ends_) {
      if (const double aspect = aspect_of(picture->extent());
          std::max(aspect, 1 / aspect) > kMostOblong) {
        throw request.error(picture == ends_.front() ? "image" : "last_image",
                            concat("expected one side at most ", kMostOblong, " times the other"));
      }
    }
  }

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    Start start{initial_latents(noise), steps_with_channels(condition(components))};
    if (processor_ != nullptr) {
      std::vector<Tensor> seen;
      for (const auto& picture : ends_) {
        seen.push_back(components.use<PictureEncoder>(kEncoder, [&](const auto& encoder) {
          return encoder.see((*processor_)(*picture).to(components.device()));
        }));
      }
      start.conditioning[input::kPicture] = at::cat(seen);
    }
    return start;
  }

 private:
  /// Which frames are given, and then the encoding of a clip that is grey but for those.
  Tensor condition(const Components& components) const {
    const Extent size = extent();
    std::vector<Tensor> frames(size.frames, at::zeros({1, 3, size.height, size.width}));
    // A channel for each frame of a token. The first token has only one frame.
    const Tensor given = at::zeros({model().frames_per_token, grid().frames, 1, 1});
    frames.front() = ends_.front()->pixels(size);
    given.select(1, 0).fill_(1);
    if (ends_.size() > 1) {
      frames.back() = ends_.back()->pixels(size);
      given[-1][-1].fill_(1);
    }
    const Tensor latents = components.encode_frames("vae", FrameSource::of(frames)).mode();
    return grid().pack(at::cat(
        {given.to(latents.device()).expand({-1, -1, latents.size(2), latents.size(3)}), latents}));
  }

  Pictures ends_;
  const ClipProcessor* processor_;
};

}  // namespace

ImageToVideoPipeline::ImageToVideoPipeline(const ModelInfo& info) : WanPipeline(info) {
  const Config& transformer = model().transformer;
  const int64_t latent = transformer.out_channels;
  model().require_of_experts("in_channels", 16,
                             model().is_ti2v ? latent : 2 * latent + model().frames_per_token);
  if (transformer.picture_width > 0) {
    const Settings encoder = info.config(kEncoder);
    require_fit(encoder, "hidden_size", 768, transformer.picture_width);
    processor_.emplace(info.config("image_processor"), encoder.dimension("image_size", 224));
  }
}

std::vector<ComponentUse> ImageToVideoPipeline::components() const {
  std::vector<ComponentUse> uses = model().components(/*encodes=*/true);
  if (processor_) {
    uses.push_back({kEncoder, Role::text_encoder});
  }
  return uses;
}

std::map<std::string, double> ImageToVideoPipeline::recommended_settings() const {
  if (model().is_ti2v) {
    return WanPipeline::recommended_settings();
  }
  return {{"num_frames", 81},
          {"guidance_scale", model().boundary ? 3.5 : 5},
          {"num_inference_steps", 40}};
}

std::unique_ptr<Task> ImageToVideoPipeline::accept(const Settings& request,
                                                   Warnings& warnings) const {
  Pictures ends = {model().info->picture(request, "image")};
  if (model().is_ti2v) {
    return std::make_unique<HeldFrameTask>(model(), request, ends.front(), warnings);
  }
  // A model with an image encoder was trained either always with a last frame, or never.
  if (processor_ ? model().transformer.picture_tokens > 0
                 : request.find<std::string>("last_image").has_value()) {
    ends.push_back(model().info->picture(request, "last_image"));
  }
  return std::make_unique<KeyFramesTask>(model(), request, ends, processor_, warnings);
}

}  // namespace weft::wan
