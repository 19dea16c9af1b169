#include "picture_task.h"

#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include "trunk.h"
#include "weft/request_keys.h"

namespace weft::flux {
namespace {

constexpr int64_t kLongestText = 512;

}  // namespace

PictureTask::PictureTask(const Model& model, const Settings& request, PictureInputs inputs,
                         Extent size, Defaults defaults, Warnings& warnings)
    : model_(&model),
      inputs_(std::move(inputs)),
      size_(size),
      grid_(TokenGrid::of_picture(size, model.pixels_per_token, kPatch)),
      schedule_(inputs_.schedule(request, read_sigmas(request, defaults.steps, warnings),
                                 grid_.tokens(), warnings)),
      controls_(model, request, inputs_.controls(), warnings),
      guidance_(request.get("guidance_scale", defaults.guidance)),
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
  if (!model.transformer.embeds_guidance && !controls_.embed_guidance() &&
      request.set_by_user("guidance_scale") && guidance_ != 0) {
    warnings.emplace_back("guidance_scale has no effect: this model does not embed guidance");
  }
}

/// T5 reads `key`_2 where that is given and not empty.
PictureTask::Prompt PictureTask::tokenize(const std::string& key, const Settings& request,
                                          Warnings& warnings) const {
  const bool has_second = !request.find<std::string>(key + "_2").value_or("").empty();
  return {read_prompt(request, key, {model_->clip_tokenizer.get(), "CLIP", model_->clip_length},
                      warnings),
          read_prompt(request, has_second ? key + "_2" : key,
                      {model_->t5_tokenizer.get(), "T5", text_length_}, warnings)};
}

std::vector<NamedTensors> PictureTask::encode(const Components& components) const {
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

Tensor PictureTask::initial_latents(Noise& noise) const {
  return grid_.pack(noise.draw(grid_.latent_shape(model_->transformer.out_channels)));
}

Start PictureTask::start(const Components& components, Noise& noise, double sigma) const {
  std::vector<Control> controls =
      controls_.encode(components, size_, grid_, schedule_.steps(), noise);
  Start start =
      inputs_.start(components, size_, grid_, model_->transformer.out_channels, noise, sigma);
  start.controls = std::move(controls);
  return start;
}

Tensor PictureTask::decode(const Components& components, const Tensor& latents) const {
  return components.decode("vae", grid_.unpack(latents).transpose(0, 1));
}

}  // namespace weft::flux
