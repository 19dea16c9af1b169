#include "pipeline.h"

#include "prompt_cleaning.h"
#include "transformer.h"
#include "weft/config_checks.h"
#include "weft/guidance.h"
#include "weft/patches.h"
#include "weft/request_keys.h"

namespace weft::wan {

constexpr int64_t kSideMultiple = 16;
constexpr Bounds<int64_t> kTextLength{1, 4096};
constexpr const char* kSecondExpert = "transformer_2";

class WanPipeline::TextToVideo : public Task {
 public:
  TextToVideo(const WanPipeline& pipeline, const Settings& request, Warnings& warnings)
      : pipeline_(&pipeline),
        grid_{.frames = read_latent_frames(request, 81, pipeline.frames_per_token_,
                                           FrameRounding::nearest_group, warnings),
              .rows = tokens_along("height", 480, request, warnings),
              .columns = tokens_along("width", 832, request, warnings),
              .patch = pipeline.transformer_.patch},
        frame_rate_(read_frame_rate(request, pipeline.is_ti2v_ ? 24 : 16)),
        sigmas_(read_steps(request, /*default_steps=*/50)),
        guidance_{read_guidance(request, 5, warnings)} {
    check_size(request);
    read_second_guidance(request, warnings);
    const PromptReader reader{pipeline.tokenizer_.get(), "UMT5",
                              request.integer("max_sequence_length", 512, kTextLength)};
    for (const std::string& key : guidance_[0].prompt_keys()) {
      prompts_.push_back(
          tokenize_prompt(clean_prompt(read_text(request, key)), key, reader, warnings));
    }
  }

  Extent extent() const override {
    return {grid_.columns * pipeline_->pixels_per_token_, grid_.rows * pipeline_->pixels_per_token_,
            (grid_.frames - 1) * pipeline_->frames_per_token_ + 1, frame_rate_};
  }

  Schedule schedule() const override { return {sigmas_, grid_.tokens(), Spacing::own}; }

  std::vector<NamedTensors> encode(const Components& components) const override {
    std::vector<NamedTensors> branches;
    branches.reserve(prompts_.size());
    for (const TokenIds& prompt : prompts_) {
      const Tensor text = components.encode_text("text_encoder", unpadded(prompt)).tokens;
      branches.push_back({{input::kText, text},
                          {input::kTextPadding, text.new_zeros({prompt.padding, text.size(1)})},
                          {input::kPositions, grid_.positions()}});
    }
    return branches;
  }

  Tensor initial_latents(Noise& noise) const override {
    const int64_t token_width = pipeline_->transformer_.channels * grid_.patch * grid_.patch;
    return grid_.pack(noise.draw_float32(grid_.latent_shape(token_width)));
  }

  size_t expert(double noise_level) const override {
    return noise_level < pipeline_->boundary_.value_or(0) ? 1 : 0;
  }

  Tensor guide(std::span<const Tensor> predictions) const override {
    return guide_expert(0, predictions);
  }

  Tensor guide_expert(size_t expert, std::span<const Tensor> predictions) const override {
    return guidance_.at(expert).combine(predictions);
  }

  Tensor final_latents(const Tensor& latents) const override { return grid_.unpack(latents); }

  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override {
    components.decode_clip("vae", {latents.transpose(0, 1)}, noise, sink);
  }

 private:
  int64_t tokens_along(const std::string& side, int64_t fallback, const Settings& request,
                       Warnings& warnings) const {
    const int64_t unit = pipeline_->pixels_per_token_;
    return read_strict_side(request, side, fallback, kSideMultiple, unit, warnings) / unit;
  }

  void check_size(const Settings& request) const {
    require_few_enough_tokens(request, grid_.tokens());
    const int64_t longest = pipeline_->transformer_.longest_axis;
    for (const auto& [key, tokens] : {std::pair("num_frames", grid_.frames),
                                      {"height", grid_.rows},
                                      {"width", grid_.columns}}) {
      if (tokens > longest) {
        throw request.error(key, concat("this is ", tokens,
                                        " tokens long, and the model has positions for ", longest));
      }
    }
  }

  void read_second_guidance(const Settings& request, Warnings& warnings) {
    const Guidance first = guidance_[0];
    if (!pipeline_->boundary_) {
      if (request.find<double>("guidance_scale_2")) {
        throw request.error("guidance_scale_2", "this model has no second expert");
      }
      return;
    }
    guidance_.push_back({request.get("guidance_scale_2", first.scale), first.has_negative});
    if (!first.has_negative && guidance_[1].scale != first.scale) {
      warnings.emplace_back("guidance_scale_2 has no effect unless guidance_scale is above 1");
    }
  }

  const WanPipeline* pipeline_;
  TokenGrid grid_;
  double frame_rate_;
  std::vector<double> sigmas_;
  std::vector<Guidance> guidance_;  // by expert
  std::vector<TokenIds> prompts_;
};

WanPipeline::WanPipeline(const ModelInfo& model)
    : transformer_(model.config("transformer")),
      tokenizer_(model.tokenizer("tokenizer")),
      boundary_(model.index().find<double>("boundary_ratio")),
      // From text alone its timesteps, one for each token, are all the same.
      is_ti2v_(model.index().get("expand_timesteps", false)) {
  const Settings vae = model.config("vae");
  pixels_per_token_ = transformer_.patch * vae.dimension("scale_factor_spatial", 8);
  frames_per_token_ = vae.dimension("scale_factor_temporal", 4);

  if (boundary_.has_value() != model.has(kSecondExpert)) {
    throw model.index().error("boundary_ratio", "expected it and transformer_2, or neither");
  }
  require_fit(vae, "z_dim", 16, transformer_.channels);
  for (const auto& [name, role] : WanPipeline::components()) {
    if (role == Role::transformer) {
      require_fit(model.config(name), "in_channels", 16, transformer_.channels);
      require_fit(model.config(name), "out_channels", 16, transformer_.channels);
      require_fit(model.config("text_encoder"), "d_model", 512,
                  Config(model.config(name)).text_width);
    }
  }
}

std::vector<ComponentUse> WanPipeline::components() const {
  std::vector<ComponentUse> uses = {{"text_encoder", Role::text_encoder},
                                    {"transformer", Role::transformer},
                                    {"vae", Role::autoencoder}};
  if (boundary_) {
    uses.push_back({kSecondExpert, Role::transformer});
  }
  return uses;
}

std::map<std::string, double> WanPipeline::recommended_settings() const {
  if (boundary_) {
    return {{"width", 1280},       {"height", 720},         {"num_frames", 81},
            {"guidance_scale", 4}, {"guidance_scale_2", 3}, {"num_inference_steps", 40}};
  }
  return {{"width", is_ti2v_ ? 1280 : 832},
          {"height", is_ti2v_ ? 704 : 480},
          {"num_frames", is_ti2v_ ? 121 : 81},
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

std::unique_ptr<Task> WanPipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<TextToVideo>(*this, request, warnings);
}

}  // namespace weft::wan
