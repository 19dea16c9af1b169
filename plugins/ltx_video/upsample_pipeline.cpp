#include "upsample_pipeline.h"

#include <ATen/TensorOperators.h>

#include "autoencoder.h"
#include "upsampler.h"
#include "weft/config_checks.h"
#include "weft/request_keys.h"

namespace weft::ltx_video {
namespace {

constexpr const char* kUpsampler = "latent_upsampler";
constexpr double kUsualFrameRate = 25;
constexpr int64_t kMostClipPixels = 1'000'000'000;

/// Gives each channel of x the mean and the deviation that it has in `like`.
Tensor with_statistics_of(const Tensor& like, const Tensor& x) {
  const std::vector<int64_t> axes = {0, 2, 3};
  const auto mean = [&](const Tensor& of) { return of.mean(axes, /*keepdim=*/true); };
  const auto deviation = [&](const Tensor& of) {
    return of.std(axes, /*unbiased=*/true, /*keepdim=*/true);
  };
  return (x - mean(x)) / deviation(x) * deviation(like) + mean(like);
}

/// Shrinks large values more than small ones.
Tensor tone_mapped(const Tensor& x, double compression) {
  return x * (1 - 0.6 * compression * (3 * compression * (x.abs() - 1)).sigmoid());
}

class UpsampleTask : public Task {
 public:
  UpsampleTask(const ModelInfo& info, const LatentSpace& space, const Settings& request,
               Warnings& warnings)
      : space_(&space),
        clip_(info.clip(request, "video",
                        request.integer("num_frames", kMostFrames, {1, kMostFrames}) + 1)),
        adain_(read_share(request, "adain_factor", 0)),
        compression_(read_share(request, "tone_map_compression_ratio", 0)),
        decoding_(space, request, warnings) {
    const auto stored = info.latents(request, "latents");
    if (!clip_ == !stored) {
      throw request.error("video", "expected either it or latents");
    }
    Extent own = stored ? stored->extent : clip_->extent();
    if (clip_) {
      const Extent size = size_like(own, request, own, space.pixels_per_token);
      own = {size.width, size.height, std::min(own.frames, kMostFrames), clip_->frame_rate_or(0)};
    }
    own.frame_rate = own.frame_rate > 0 ? own.frame_rate : kUsualFrameRate;
    small_ = space.read_extent(request, own, warnings);
    if (small_.frames > own.frames && clip_) {
      throw request.error("num_frames", concat("the video has only ", own.frames));
    }
    if (clip_ && ((clip_->extent().frames > kMostFrames && !request.set_by_user("num_frames")) ||
                  small_.width * small_.height * small_.frames > kMostClipPixels)) {
      throw request.error("video",
                          concat("expected at most ", kMostFrames, " frames and ", kMostClipPixels,
                                 " pixels in all; num_frames can cut it"));
    }
    if (2 * std::max(small_.width, small_.height) > kLongestSide) {
      throw request.error(small_.width > small_.height ? "width" : "height",
                          concat("expected at most ", kLongestSide / 2));
    }
    latents_ = stored ? space.fitted(*stored, small_, request) : Tensor();
  }

  Extent extent() const override {
    return {2 * small_.width, 2 * small_.height, small_.frames, small_.frame_rate};
  }
  Schedule schedule() const override { return {}; }
  std::vector<NamedTensors> encode(const Components& /*components*/) const override { return {}; }
  Tensor initial_latents(Noise& noise) const override {
    return noise.draw(space_->grid_of(extent()).latent_shape(space_->channels));
  }
  Tensor guide(std::span<const Tensor> predictions) const override { return predictions.front(); }

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    const Tensor given = clip_
                             ? components.encode_frames("vae", clip_->pixels(small_)).sample(noise)
                             : latents_.to(components.device());
    const Tensor small = components.use<LtxAutoencoder>(
        "vae", [&](const auto& vae) { return vae.denormalize(given.transpose(0, 1)); });
    Tensor large =
        components
            .use<LatentUpsampler>(kUpsampler, [&](const auto& upsample) { return upsample(small); })
            .to(at::kFloat);
    if (adain_ > 0) {
      large = large.lerp(with_statistics_of(small, large), adain_);
    }
    large = tone_mapped(large, compression_);
    return {
        components.use<LtxAutoencoder>("vae", [&](const auto& vae) { return vae.normalize(large); })
            .transpose(0, 1)};
  }

  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override {
    decoding_.stream(components, latents, noise, sink);
  }

 private:
  const LatentSpace* space_;
  std::shared_ptr<const Clip> clip_;
  Tensor latents_;  // if there is no clip
  Extent small_;
  double adain_;
  double compression_;
  Decoding decoding_;
};

}  // namespace

UpsamplePipeline::UpsamplePipeline(const ModelInfo& info)
    : info_(&info), space_(info.config("vae")) {
  require_fit(info.config(kUpsampler), "in_channels", 128, space_.channels);
}

std::vector<ComponentUse> UpsamplePipeline::components() const {
  return {{kUpsampler, Role::autoencoder}, {"vae", Role::autoencoder, {"encoder"}}};
}

std::unique_ptr<Task> UpsamplePipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<UpsampleTask>(*info_, space_, request, warnings);
}

}  // namespace weft::ltx_video
