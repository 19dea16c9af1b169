#include "video_task.h"

#include <ATen/TensorOperators.h>

#include "schedule.h"
#include "transformer.h"
#include "weft/config_checks.h"
#include "weft/request_keys.h"

namespace weft::ltx_video {

Model::Model(const ModelInfo& info)
    : info(&info), space(info.config("vae")), tokenizer(info.tokenizer("tokenizer")) {
  const Config transformer(info.config("transformer"));
  require_fit(info.config("transformer"), "out_channels", 128, transformer.channels);
  require_fit(info.config("vae"), "latent_channels", 128, transformer.channels);
  require_fit(info.config("text_encoder"), "d_model", 512, transformer.text_width);
}

std::vector<ComponentUse> Model::components(bool encodes) {
  return {{"text_encoder", Role::text_encoder},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder, encoder_if(encodes)}};
}

Extent VideoTask::usual_like(const Extent& input, const Model& model, const Settings& request) {
  const Extent size = size_like(input, request, kUsual, model.space.pixels_per_token);
  return {size.width, size.height, kUsual.frames, kUsual.frame_rate};
}

VideoTask::VideoTask(const Model& model, Recipe recipe, const Settings& request,
                     const Extent& usual, Warnings& warnings)
    : model_(&model),
      original_(recipe == Recipe::original),
      extent_(model.space.read_extent(request, usual, warnings)),
      grid_(model.space.grid_of(extent_)),
      schedule_(read_schedule(request, original_ ? Curve::even : Curve::linear_quadratic,
                              grid_.tokens(), warnings)),
      guidance_(read_guidance(request, 3, warnings)),
      rescale_(read_share(request, "guidance_rescale", 0)),
      decoding_(model.space, request, warnings) {
  const PromptReader reader{
      model.tokenizer.get(), "T5",
      request.integer("max_sequence_length", original_ ? 128 : 256, {1, 4096})};
  for (const std::string& key : guidance_.prompt_keys()) {
    prompts_.push_back(tokenize_prompt(read_text(request, key), key, reader, warnings));
  }
  if (rescale_ > 0 && !guidance_.has_negative) {
    warnings.emplace_back("guidance_rescale has no effect unless guidance_scale is above 1");
  }
}

Tensor VideoTask::positions(int64_t frames, int64_t first) const {
  Tensor result = grid_.with_frames(frames).positions();
  const Tensor time = result.select(1, 0);
  const auto group = static_cast<double>(space().frames_per_token);
  if (original_) {
    time.mul_(group / extent_.frame_rate);
  } else {  // the time of a token's first frame; the first token has only one
    time.mul_(group).add_(1 - group).clamp_min_(0).add_(first).mul_(1 / extent_.frame_rate);
  }
  result.slice(1, 1).mul_(space().pixels_per_token);
  return result;
}

std::vector<NamedTensors> VideoTask::encode(const Components& components) const {
  std::vector<NamedTensors> branches;
  branches.reserve(prompts_.size());
  for (const TokenIds& prompt : prompts_) {
    // The transformer masks the padding, but the original recipe lets T5 attend to it.
    const auto text = unpadded(prompt);
    const Tensor encoded =
        components.encode_text("text_encoder", original_ ? std::span(prompt.ids) : text).tokens;
    branches.push_back({{input::kText, encoded.narrow(0, 0, std::ssize(text))},
                        {input::kPositions, positions(grid_.frames, 0)}});
  }
  return branches;
}

Tensor VideoTask::initial_latents(Noise& noise) const {
  return grid_.pack(noise.draw_float32(grid_.latent_shape(space().channels)));
}

Tensor VideoTask::guide(std::span<const Tensor> predictions) const {
  const Tensor guided = guidance_.combine(predictions);
  return rescale_ > 0 ? guided.lerp(guided * (predictions[0].std() / guided.std()), rescale_)
                      : guided;
}

Tensor VideoTask::final_latents(const Tensor& latents) const {
  return original_ ? latents
                   : grid_.unpack(latents.slice(0, -grid_.tokens()));  // key frames go first
}

void VideoTask::stream(const Components& components, const Tensor& latents, Noise& noise,
                       const FrameSink& sink) const {
  decoding_.stream(components, original_ ? grid_.unpack(latents) : latents, noise, sink);
}

}  // namespace weft::ltx_video
