#include "pipeline.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>
#include <weft/config_checks.h>
#include <weft/guidance.h>
#include <weft/request_keys.h>
#include <weft/text_cleaning.h>

#include "caption.h"
#include "size_bins.h"

namespace pixart {
namespace {

constexpr int64_t kUsualSteps = 20;
constexpr double kUsualGuidance = 4.5;
constexpr size_t kLongestCaption = 8192;  // cleaning takes the square of a word's length

std::string read_caption(const weft::Settings& request, const std::string& key) {
  const std::string text = weft::read_text(request, key);
  if (!request.get("clean_caption", true)) {
    return weft::stripped(weft::lower_case(text));
  }
  if (text.size() > kLongestCaption) {
    throw request.error(key, weft::concat("expected at most ", kLongestCaption,
                                          " bytes, unless clean_caption is false"));
  }
  return clean_caption(text);
}

}  // namespace

class Pipeline::Task : public weft::Task {
 public:
  Task(const Pipeline& pipeline, const weft::Settings& request, weft::Warnings& warnings)
      : config_(&pipeline.config_),
        sigmas_(weft::read_steps(request, kUsualSteps)),
        guidance_(weft::read_guidance(request, kUsualGuidance, warnings)) {
    const int64_t side = pipeline.usual_side_;
    const int64_t token_side = pipeline.pixels_per_latent_ * config_->patch;
    const bool bins = request.get("use_resolution_binning", true);
    extent_ = weft::read_sides(request, {side, side}, bins ? 1 : token_side, warnings);
    grid_ = weft::TokenGrid::of_picture(bins ? nearest_bin(extent_, side) : extent_, token_side,
                                        config_->patch);

    const weft::PromptReader reader{pipeline.tokenizer_.get(), "T5",
                                    request.integer("max_sequence_length", 300, {1, 4096})};
    for (const std::string& key : guidance_.prompt_keys()) {
      prompts_.push_back(weft::tokenize_prompt(read_caption(request, key), key, reader, warnings));
    }
  }

  weft::Extent extent() const override { return extent_; }
  weft::Schedule schedule() const override {
    return {.sigmas = sigmas_, .spacing = weft::Spacing::own};
  }

  std::vector<weft::NamedTensors> encode(const weft::Components& components) const override {
    const Tensor places = grid_.positions().slice(1, 1) / at::tensor({grid_.rows, grid_.columns});
    std::vector<weft::NamedTensors> branches;
    branches.reserve(prompts_.size());
    for (const weft::TokenIds& prompt : prompts_) {
      branches.push_back(
          {{input::kText, components.encode_text("text_encoder", weft::unpadded(prompt)).tokens},
           {input::kPlaces, places}});
    }
    return branches;
  }

  Tensor initial_latents(weft::Noise& noise) const override {
    return grid_.pack(
        noise.draw({config_->channels, grid_.rows * grid_.patch, grid_.columns * grid_.patch}));
  }
  Tensor guide(std::span<const Tensor> predictions) const override {
    return guidance_.combine(predictions);
  }
  Tensor final_latents(const Tensor& latents) const override {
    return grid_.unpack(latents).squeeze(1);
  }
  Tensor decode(const weft::Components& components, const Tensor& latents) const override {
    return cover(components.decode("vae", latents.unsqueeze(0)), extent_);
  }

 private:
  const Config* config_;
  std::vector<double> sigmas_;  // only their number counts
  weft::Guidance guidance_;
  weft::Extent extent_;
  weft::TokenGrid grid_;
  std::vector<weft::TokenIds> prompts_;
};

Pipeline::Pipeline(const weft::ModelInfo& model)
    : config_(model.config("transformer")),
      tokenizer_(model.tokenizer("tokenizer")),
      pixels_per_latent_(
          int64_t{1}
          << (model.config("vae").require<std::vector<int64_t>>("block_out_channels").size() - 1)),
      usual_side_(config_.sample_size * pixels_per_latent_) {
  weft::require_fit(model.config("vae"), "latent_channels", 4, config_.channels);
  weft::require_fit(model.config("text_encoder"), "d_model", 512, config_.text_width);
}

std::vector<weft::ComponentUse> Pipeline::components() const {
  using enum weft::Role;
  return {{"text_encoder", text_encoder}, {"transformer", transformer}, {"vae", autoencoder}};
}

std::map<std::string, double> Pipeline::recommended_settings() const {
  return {{"width", usual_side_},
          {"height", usual_side_},
          {"num_inference_steps", kUsualSteps},
          {"guidance_scale", kUsualGuidance}};
}

std::unique_ptr<weft::Task> Pipeline::accept(const weft::Settings& request,
                                             weft::Warnings& warnings) const {
  return std::make_unique<Task>(*this, request, warnings);
}

}  // namespace pixart
