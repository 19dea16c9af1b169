#include "pipeline.h"

#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include "transformer.h"
#include "weft/config_checks.h"
#include "weft/guidance.h"
#include "weft/patches.h"
#include "weft/request_keys.h"

namespace weft::flux {

constexpr int64_t kPatch = 2;
constexpr int64_t kDefaultTokensPerSide = 64;
constexpr int64_t kLongestText = 512;

class FluxPipeline::TextToImage : public Task {
 public:
  TextToImage(const FluxPipeline& pipeline, const Settings& request, Warnings& warnings)
      : pipeline_(&pipeline),
        grid_{.rows = tokens_along("height", request, warnings),
              .columns = tokens_along("width", request, warnings),
              .patch = kPatch},
        sigmas_(read_sigmas(request, /*default_steps=*/28, warnings)),
        guidance_(request.get("guidance_scale", 3.5)),
        true_cfg_(read_true_cfg(request, 1, warnings)),
        text_length_(request.integer("max_sequence_length", kLongestText, {1, kLongestText})) {
    for (const std::string& key : true_cfg_.prompt_keys()) {
      prompts_.push_back(tokenize(key, request, warnings));
    }
    if (request.find<std::string>("negative_prompt_2") && !true_cfg_.has_negative) {
      warnings.emplace_back(
          "negative_prompt_2 has no effect unless true_cfg_scale is above 1 and there is a "
          "negative_prompt");
    }
    if (!pipeline.transformer_.embeds_guidance && request.set_by_user("guidance_scale") &&
        guidance_ != 0) {
      warnings.emplace_back("guidance_scale has no effect: this model does not embed guidance");
    }
  }

  Extent extent() const override {
    return {grid_.columns * pipeline_->pixels_per_token_,
            grid_.rows * pipeline_->pixels_per_token_};
  }

  Schedule schedule() const override { return {sigmas_, grid_.tokens()}; }

  std::vector<NamedTensors> encode(const Components& components) const override {
    std::vector<NamedTensors> branches;
    branches.reserve(prompts_.size());
    for (const Prompt& prompt : prompts_) {
      branches.push_back({
          {input::kPooled, components.encode_text("text_encoder", prompt.clip).pooled},
          {input::kText, components.encode_text("text_encoder_2", prompt.t5).tokens},
          {input::kTextPositions, at::zeros({text_length_, 3})},
          {input::kImagePositions, grid_.positions()},
          {input::kGuidance, at::full({1}, guidance_)},
      });
    }
    return branches;
  }

  Tensor initial_latents(Noise& noise) const override {
    return grid_.pack(noise.draw(grid_.latent_shape(pipeline_->transformer_.channels)));
  }

  Tensor guide(std::span<const Tensor> predictions) const override {
    return true_cfg_.combine(predictions);
  }

  Tensor decode(const Components& components, const Tensor& latents) const override {
    return components.decode("vae", grid_.unpack(latents).transpose(0, 1));
  }

 private:
  struct Prompt {
    std::vector<int64_t> clip;
    std::vector<int64_t> t5;
  };

  int64_t tokens_along(const std::string& side, const Settings& request, Warnings& warnings) const {
    const int64_t unit = pipeline_->pixels_per_token_;
    return read_side(request, side, kDefaultTokensPerSide * unit, unit, warnings) / unit;
  }

  /// T5 reads `key`_2 where that is given and not empty.
  Prompt tokenize(const std::string& key, const Settings& request, Warnings& warnings) const {
    const bool has_second = !request.find<std::string>(key + "_2").value_or("").empty();
    return {
        read_prompt(request, key,
                    {pipeline_->clip_tokenizer_.get(), "CLIP", pipeline_->clip_length_}, warnings),
        read_prompt(request, has_second ? key + "_2" : key,
                    {pipeline_->t5_tokenizer_.get(), "T5", text_length_}, warnings)};
  }

  const FluxPipeline* pipeline_;
  TokenGrid grid_;
  std::vector<double> sigmas_;
  double guidance_;
  Guidance true_cfg_;
  int64_t text_length_;
  std::vector<Prompt> prompts_;
};

FluxPipeline::FluxPipeline(const ModelInfo& model)
    : transformer_(model.config("transformer")),
      clip_tokenizer_(model.tokenizer("tokenizer")),
      t5_tokenizer_(model.tokenizer("tokenizer_2")) {
  const Settings vae = model.config("vae");
  const Settings clip = model.config("text_encoder");
  const auto levels = vae.require<std::vector<int64_t>>("block_out_channels").size();
  pixels_per_token_ = kPatch << (std::clamp<size_t>(levels, 1, 8) - 1);
  clip_length_ = clip.dimension("max_position_embeddings", 77);

  require_fit(model.config("transformer"), "out_channels", transformer_.channels,
              transformer_.channels);
  require_fit(vae, "latent_channels", 4, transformer_.channels / (kPatch * kPatch));
  require_fit(clip, "hidden_size", 512, transformer_.pooled_width);
  require_fit(model.config("text_encoder_2"), "d_model", 512, transformer_.text_width);
}

std::vector<ComponentUse> FluxPipeline::components() const {
  return {{"text_encoder", Role::text_encoder},
          {"text_encoder_2", Role::text_encoder},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder}};
}

std::map<std::string, double> FluxPipeline::recommended_settings() const {
  const bool dev = transformer_.embeds_guidance;  // schnell does not
  const auto side = static_cast<double>(kDefaultTokensPerSide * pixels_per_token_);
  return {{"width", side},
          {"height", side},
          {"num_inference_steps", dev ? 50 : 4},
          {"guidance_scale", dev ? 3.5 : 0},
          {"max_sequence_length", dev ? 512 : 256}};
}

std::unique_ptr<Task> FluxPipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<TextToImage>(*this, request, warnings);
}

}  // namespace weft::flux
