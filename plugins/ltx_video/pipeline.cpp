#include "pipeline.h"

#include <ATen/TensorOperators.h>

#include <algorithm>

#include "schedule.h"
#include "transformer.h"
#include "weft/config_checks.h"
#include "weft/guidance.h"
#include "weft/patches.h"
#include "weft/request_keys.h"

namespace weft::ltx_video {
namespace {

constexpr int64_t kSideMultiple = 32;
constexpr Bounds<int64_t> kTextLength{1, 4096};

double read_share(const Settings& request, const std::string& key, double fallback) {
  const double share = request.get(key, fallback);
  if (share < 0 || share > 1) {
    throw request.error(key, concat("expected 0 to 1, found ", share));
  }
  return share;
}

}  // namespace

class LtxPipeline::TextToVideo : public Task {
 public:
  TextToVideo(const LtxPipeline& pipeline, const Settings& request, Warnings& warnings)
      : pipeline_(&pipeline),
        original_(pipeline.recipe_ == Recipe::original),
        grid_{.frames = read_latent_frames(request, 161, pipeline.frames_per_token_,
                                           FrameRounding::down, warnings),
              .rows = tokens_along("height", 512, request, warnings),
              .columns = tokens_along("width", 704, request, warnings)},
        frame_rate_(read_frame_rate(request, 25)),
        schedule_(read_schedule(request, original_ ? Curve::even : Curve::linear_quadratic,
                                grid_.tokens(), warnings)),
        guidance_(read_guidance(request, 3, warnings)),
        rescale_(read_share(request, "guidance_rescale", 0)),
        decode_timestep_(read_share(request, "decode_timestep", 0)),
        decode_noise_(read_share(request, "decode_noise_scale", decode_timestep_)) {
    require_few_enough_tokens(request, grid_.tokens());
    const PromptReader reader{
        pipeline.tokenizer_.get(), "T5",
        request.integer("max_sequence_length", original_ ? 128 : 256, kTextLength)};
    for (const std::string& key : guidance_.prompt_keys()) {
      prompts_.push_back(tokenize_prompt(read_text(request, key), key, reader, warnings));
    }
    if (rescale_ > 0 && !guidance_.has_negative) {
      warnings.emplace_back("guidance_rescale has no effect unless guidance_scale is above 1");
    }
    if (!pipeline.decoder_denoises_ && (decode_timestep_ > 0 || decode_noise_ > 0)) {
      warnings.emplace_back(
          "decode_timestep and decode_noise_scale have no effect: this VAE takes no timestep");
    }
  }

  Extent extent() const override {
    return {grid_.columns * pipeline_->pixels_per_token_, grid_.rows * pipeline_->pixels_per_token_,
            (grid_.frames - 1) * pipeline_->frames_per_token_ + 1, frame_rate_};
  }

  Schedule schedule() const override { return schedule_; }

  std::vector<NamedTensors> encode(const Components& components) const override {
    std::vector<NamedTensors> branches;
    branches.reserve(prompts_.size());
    for (const TokenIds& prompt : prompts_) {
      // The transformer masks the padding, but the original recipe lets T5 attend to it.
      const auto text = unpadded(prompt);
      const Tensor encoded =
          components.encode_text("text_encoder", original_ ? std::span(prompt.ids) : text).tokens;
      branches.push_back({{input::kText, encoded.narrow(0, 0, std::ssize(text))},
                          {input::kPositions, positions()}});
    }
    return branches;
  }

  Tensor initial_latents(Noise& noise) const override {
    return grid_.pack(noise.draw_float32(grid_.latent_shape(pipeline_->transformer_.channels)));
  }

  Tensor guide(std::span<const Tensor> predictions) const override {
    const Tensor guided = guidance_.combine(predictions);
    return rescale_ > 0 ? guided.lerp(guided * (predictions[0].std() / guided.std()), rescale_)
                        : guided;
  }

  Tensor final_latents(const Tensor& latents) const override {
    return original_ ? latents : grid_.unpack(latents);
  }

  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override {
    const Tensor video = original_ ? grid_.unpack(latents) : latents;
    LatentClip clip{video.transpose(0, 1)};
    if (pipeline_->decoder_denoises_) {
      clip = {clip.latents, decode_timestep_, noise.draw(video.sizes()).transpose(0, 1),
              decode_noise_};
    }
    components.decode_clip("vae", clip, noise, sink);
  }

 private:
  int64_t tokens_along(const std::string& side, int64_t fallback, const Settings& request,
                       Warnings& warnings) const {
    const int64_t unit = pipeline_->pixels_per_token_;
    return read_strict_side(request, side, fallback, kSideMultiple, unit, warnings) / unit;
  }

  Tensor positions() const {
    Tensor result = grid_.positions();
    const Tensor time = result.select(1, 0);
    const auto group = static_cast<double>(pipeline_->frames_per_token_);
    if (original_) {
      time.mul_(group / frame_rate_);
    } else {  // the time of a token's first frame; the first token has only one
      time.mul_(group).add_(1 - group).clamp_min_(0).mul_(1 / frame_rate_);
    }
    result.slice(1, 1).mul_(pipeline_->pixels_per_token_);
    return result;
  }

  const LtxPipeline* pipeline_;
  bool original_;
  TokenGrid grid_;
  double frame_rate_;
  Schedule schedule_;
  Guidance guidance_;
  double rescale_;
  double decode_timestep_;
  double decode_noise_;
  std::vector<TokenIds> prompts_;
};

LtxPipeline::LtxPipeline(const ModelInfo& model, Recipe recipe)
    : recipe_(recipe),
      transformer_(model.config("transformer")),
      tokenizer_(model.tokenizer("tokenizer")) {
  const Settings vae = model.config("vae");
  const auto halvings = std::min<int64_t>(
      std::ranges::count(
          vae.get<std::vector<bool>>("spatio_temporal_scaling", {true, true, true, false}), true),
      8);
  pixels_per_token_ =
      vae.dimension("spatial_compression_ratio", vae.dimension("patch_size", 4) << halvings);
  frames_per_token_ = vae.dimension("temporal_compression_ratio", int64_t{1} << halvings);
  decoder_denoises_ = vae.get("timestep_conditioning", false);

  require_fit(model.config("transformer"), "out_channels", 128, transformer_.channels);
  require_fit(vae, "latent_channels", 128, transformer_.channels);
  require_fit(model.config("text_encoder"), "d_model", 512, transformer_.text_width);
}

std::vector<ComponentUse> LtxPipeline::components() const {
  return {{"text_encoder", Role::text_encoder},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder}};
}

std::map<std::string, double> LtxPipeline::recommended_settings() const {
  std::map<std::string, double> settings = {{"width", 704},
                                            {"height", 480},
                                            {"num_frames", 161},
                                            {"num_inference_steps", 50},
                                            {"guidance_scale", 3}};
  if (decoder_denoises_) {
    settings.insert({{"decode_timestep", 0.05}, {"decode_noise_scale", 0.025}});
  }
  return settings;
}

std::map<std::string, std::string> LtxPipeline::recommended_texts() const {
  return {{"negative_prompt", "worst quality, inconsistent motion, blurry, jittery, distorted"}};
}

std::unique_ptr<Task> LtxPipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<TextToVideo>(*this, request, warnings);
}

}  // namespace weft::ltx_video
