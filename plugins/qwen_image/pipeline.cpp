#include "pipeline.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include "transformer.h"
#include "weft/config_checks.h"
#include "weft/guidance.h"
#include "weft/patches.h"
#include "weft/request_keys.h"

namespace weft::qwen_image {

constexpr int64_t kDefaultTokensPerSide = 64;
constexpr Bounds<int64_t> kTextLength{1, 1024};

// The chat that the model was trained with. The transformer does not see the part before the
// prompt.
constexpr const char* kBeforePrompt =
    "<|im_start|>system\nDescribe the image by detailing the color, shape, size, texture, "
    "quantity, text, spatial relationships of the objects and background:<|im_end|>\n"
    "<|im_start|>user\n";
constexpr const char* kAfterPrompt = "<|im_end|>\n<|im_start|>assistant\n";
constexpr int64_t kTokensBeforePrompt = 34;

class QwenImagePipeline::TextToImage : public Task {
 public:
  TextToImage(const QwenImagePipeline& pipeline, const Settings& request, Warnings& warnings)
      : pipeline_(&pipeline),
        grid_{.rows = tokens_along("height", request, warnings),
              .columns = tokens_along("width", request, warnings),
              .patch = kPatch},
        sigmas_(read_sigmas(request, /*default_steps=*/50, warnings)),
        guidance_(read_true_cfg(request, 4, warnings)) {
    // The encoder is causal, so cutting its input is the same as cutting its output.
    const PromptReader reader{pipeline.tokenizer_.get(), "Qwen2.5-VL",
                              request.integer("max_sequence_length", 512, kTextLength),
                              kTokensBeforePrompt};
    for (const std::string& key : guidance_.prompt_keys()) {
      prompts_.push_back(tokenize_prompt(kBeforePrompt + read_text(request, key) + kAfterPrompt,
                                         key, reader, warnings));
    }
    if (request.find<double>("guidance_scale")) {
      warnings.emplace_back("guidance_scale has no effect: this model is guided by true_cfg_scale");
    }
  }

  Extent extent() const override {
    return {grid_.columns * pipeline_->pixels_per_token_,
            grid_.rows * pipeline_->pixels_per_token_};
  }

  Schedule schedule() const override { return {sigmas_, grid_.tokens()}; }

  std::vector<NamedTensors> encode(const Components& components) const override {
    // Positions count from the picture's centre, and the text goes on along the diagonal.
    const Tensor image_positions = grid_.positions();
    image_positions.select(1, 1).sub_((grid_.rows + 1) / 2);
    image_positions.select(1, 2).sub_((grid_.columns + 1) / 2);
    const int64_t text_start = std::max(grid_.rows, grid_.columns) / 2;

    std::vector<NamedTensors> branches;
    branches.reserve(prompts_.size());
    for (const TokenIds& prompt : prompts_) {
      const Tensor text = components.encode_text("text_encoder", unpadded(prompt))
                              .tokens.slice(0, kTokensBeforePrompt);
      const Tensor along = at::arange(text_start, text_start + text.size(0), at::kFloat);
      branches.push_back({{input::kText, text},
                          {input::kTextPositions, along.unsqueeze(1).repeat({1, 3})},
                          {input::kImagePositions, image_positions}});
    }
    return branches;
  }

  Tensor initial_latents(Noise& noise) const override {
    return grid_.pack(noise.draw(grid_.latent_shape(pipeline_->transformer_.channels)));
  }

  /// Each token keeps the length that the positive branch gave it.
  Tensor guide(std::span<const Tensor> predictions) const override {
    const auto length = [](const Tensor& x) { return x.norm(2, -1, /*keepdim=*/true); };
    const Tensor guided = guidance_.combine(predictions);
    return guidance_.has_negative ? guided * (length(predictions[0]) / length(guided)) : guided;
  }

  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override {
    components.decode_clip("vae", {grid_.unpack(latents).transpose(0, 1)}, noise, sink);
  }

 private:
  int64_t tokens_along(const std::string& side, const Settings& request, Warnings& warnings) const {
    const int64_t unit = pipeline_->pixels_per_token_;
    return read_side(request, side, kDefaultTokensPerSide * unit, unit, warnings) / unit;
  }

  const QwenImagePipeline* pipeline_;
  TokenGrid grid_;
  std::vector<double> sigmas_;
  Guidance guidance_;
  std::vector<TokenIds> prompts_;
};

QwenImagePipeline::QwenImagePipeline(const ModelInfo& model)
    : transformer_(model.config("transformer")), tokenizer_(model.tokenizer("tokenizer")) {
  const Settings vae = model.config("vae");
  const auto halvings = vae.get("temperal_downsample", std::vector{false, true, true}).size();
  pixels_per_token_ = kPatch << std::min<size_t>(halvings, 8);

  const int64_t latent_channels = transformer_.channels / (kPatch * kPatch);
  require_fit(model.config("transformer"), "out_channels", 16, latent_channels);
  require_fit(vae, "z_dim", 16, latent_channels);
  const Settings encoder = model.config("text_encoder");
  require_fit(encoder.table("text_config"), "hidden_size", encoder.dimension("hidden_size", 8192),
              transformer_.text_width);
}

std::vector<ComponentUse> QwenImagePipeline::components() const {
  return {{"text_encoder", Role::text_encoder},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder}};
}

std::map<std::string, double> QwenImagePipeline::recommended_settings() const {
  return {{"width", 1328}, {"height", 1328}, {"num_inference_steps", 50}, {"true_cfg_scale", 4}};
}

std::map<std::string, std::string> QwenImagePipeline::recommended_texts() const {
  return {{"negative_prompt", " "}};
}

std::unique_ptr<Task> QwenImagePipeline::accept(const Settings& request, Warnings& warnings) const {
  return std::make_unique<TextToImage>(*this, request, warnings);
}

}  // namespace weft::qwen_image
