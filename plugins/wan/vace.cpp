#include "vace.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/pixel_unshuffle.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include "vace_transformer.h"
#include "video_task.h"
#include "weft/request_keys.h"

namespace weft::wan {
namespace {

constexpr size_t kMostReferences = 16;

struct Sources {
  std::shared_ptr<const Clip> video;
  std::shared_ptr<const Clip> mask;  // a single frame serves for all
  std::vector<std::shared_ptr<const Picture>> references;
};

/// In the middle of a white frame, as large as fits.
Tensor framed(const Picture& picture, const Extent& frame, int64_t latent) {
  const Extent own = rounded_down(picture.extent(), latent);
  const auto ratio = [](int64_t to, int64_t from) {
    return static_cast<double>(to) / static_cast<double>(from);
  };
  const double scale = std::min(ratio(frame.height, own.height), ratio(frame.width, own.width));
  const auto scaled = [&](int64_t side) {
    return std::max<int64_t>(1, static_cast<int64_t>(static_cast<double>(side) * scale));
  };
  const int64_t height = scaled(own.height);
  const int64_t width = scaled(own.width);

  Tensor canvas = at::ones({1, 3, frame.height, frame.width});
  canvas.narrow(2, (frame.height - height) / 2, height)
      .narrow(3, (frame.width - width) / 2, width)
      .copy_(
          at::upsample_bilinear2d(picture.pixels(own), {height, width}, /*align_corners=*/false));
  return canvas;
}

class VaceTask : public VideoTask {
 public:
  VaceTask(const Model& model, const Settings& request, const Sources& sources, Warnings& warnings)
      : VideoTask(model, request, inputs_of(sources), warnings),
        sources_(sources),
        scales_(read_for_each(request, "conditioning_scale",
                              read_vace_layers(model.info->config("transformer")).size(),
                              "VACE layer", 1)),
        clip_size_(extent()) {
    if (!sources.video) {
      return;
    }
    const int64_t frames = sources.video->extent().frames;
    clip_size_.frames = std::min(frames, extent().frames);
    if (frames > extent().frames) {
      warnings.push_back(concat("only the first ", extent().frames,
                                " frames of video are used; num_frames says how many"));
    } else if (frames < extent().frames) {
      warnings.push_back(concat("video has only ", frames, " of the ", extent().frames,
                                " frames, so nothing guides the rest"));
    }
    if (const int64_t masks = sources.mask ? sources.mask->extent().frames : 1;
        masks > 1 && masks < clip_size_.frames) {
      throw request.error("mask", concat("expected one frame, or the video's ", clip_size_.frames,
                                         ", found ", masks));
    }
  }

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    const FrameSource mask = masks();
    std::vector<Tensor> frames = {
        at::cat({clip_latents(components, mask), mask_latents(mask).to(components.device())})};
    for (const auto& reference : sources_.references) {
      const Tensor latents =
          components.encode_picture("vae", framed(*reference, extent(), latent_side())).mode();
      frames.insert(
          frames.begin(),
          at::constant_pad_nd(latents, {0, 0, 0, 0, 0, 0, 0, frames[0].size(0) - latents.size(0)}));
    }
    const Tensor video = at::cat(frames, 1);
    const Tensor control = grid().with_frames(video.size(1)).pack(video);
    const auto padded = [&](const Tensor& x) {
      return at::constant_pad_nd(x, {0, 0, 0, grid().tokens() - x.size(0)});
    };
    return {.latents = initial_latents(noise),
            .conditioning = {{input::kControl, padded(control)},
                             {input::kControlled, padded(at::ones({control.size(0), 1}))},
                             {input::kControlScales, at::tensor(scales_).to(at::kFloat)}}};
  }

 private:
  static Inputs inputs_of(const Sources& sources) {
    return {sources.video ? std::optional(sources.video->extent()) : std::nullopt,
            sources.video ? sources.video->frame_rate_or(0) : 0, std::ssize(sources.references)};
  }

  int64_t latent_side() const { return model().pixels_per_token / grid().patch; }
  int64_t latent_frames() const { return (clip_size_.frames - 1) / model().frames_per_token + 1; }

  /// From 0 to 1, for each frame of the clip.
  FrameSource masks() const {
    if (!sources_.mask) {
      return FrameSource::of(
          std::vector(clip_size_.frames, at::ones({1, 1, clip_size_.height, clip_size_.width})));
    }
    Extent size = clip_size_;
    size.frames = std::min(size.frames, sources_.mask->extent().frames);
    return {clip_size_.frames, [own = sources_.mask->pixels(size)](int64_t index) {
              return (own.frame(index % own.count) + 1) / 2;
            }};
  }

  /// The encodings of what is kept, and then of what is only followed.
  Tensor clip_latents(const Components& components, const FrameSource& mask) const {
    const int64_t count = (latent_frames() - 1) * model().frames_per_token + 1;
    if (!sources_.video) {
      const std::vector<Tensor> grey(count, at::zeros({1, 3, clip_size_.height, clip_size_.width}));
      return components.encode_frames("vae", FrameSource::of(grey)).mode().repeat({2, 1, 1, 1});
    }
    const FrameSource video = sources_.video->pixels(clip_size_);
    const auto where_mask_is = [&](bool light) {
      const auto frame = [&](int64_t index) {
        return video.frame(index) * mask.frame(index).gt(0.5).eq(light);
      };
      return components.encode_frames("vae", {count, frame}).mode();
    };
    return at::cat({where_mask_is(false), where_mask_is(true)});
  }

  /// The pixels of each latent as channels, from the frame that is nearest to it.
  Tensor mask_latents(const FrameSource& mask) const {
    std::vector<Tensor> frames;
    for (int64_t index = 0; index < latent_frames(); ++index) {
      const Tensor nearest = mask.frame((2 * index + 1) * mask.count / (2 * latent_frames()));
      frames.push_back(at::pixel_unshuffle(nearest.slice(1, 0, 1), latent_side()));
    }
    return at::cat(frames).transpose(0, 1);
  }

  Sources sources_;
  std::vector<double> scales_;
  Extent clip_size_;  // of the frames that guide the video
};

}  // namespace

VacePipeline::VacePipeline(const ModelInfo& info) : WanPipeline(info) {
  const int64_t latent = model().transformer.out_channels;
  const int64_t side = model().pixels_per_token / model().transformer.patch;
  model().require_experts("WanVACETransformer3DModel");
  model().require_of_experts("in_channels", 16, latent);
  model().require_of_experts("vace_in_channels", 96, 2 * latent + side * side);
}

std::unique_ptr<Task> VacePipeline::accept(const Settings& request, Warnings& warnings) const {
  const ModelInfo& info = *model().info;
  // Enough to tell that a clip is longer than the video, however that is rounded.
  const int64_t most_frames =
      request.integer("num_frames", VideoTask::kUsualFrames, {1, kMostFrames}) + 2;
  const Sources sources{info.clip(request, "video", most_frames),
                        info.clip(request, "mask", most_frames),
                        info.pictures(request, "reference_images", kMostReferences)};
  if (sources.mask && !sources.video) {
    throw request.error("mask", "it needs a video to mask");
  }
  return std::make_unique<VaceTask>(model(), request, sources, warnings);
}

}  // namespace weft::wan
