#include "picture_task.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include "controlnet.h"
#include "weft/request_keys.h"

namespace weft::qwen_image {
namespace {

constexpr const char* kAfterPrompt = "<|im_end|>\n<|im_start|>assistant\n";

/// Positions count from a picture's centre, and the first axis counts the pictures.
Tensor centred_positions(const TokenGrid& grid, int64_t index) {
  Tensor positions = grid.positions();
  positions.select(1, 0).fill_(index);
  positions.select(1, 1).sub_((grid.rows + 1) / 2);
  positions.select(1, 2).sub_((grid.columns + 1) / 2);
  return positions;
}

}  // namespace

PictureTask::PictureTask(const Model& model, const Settings& request, PictureInputs inputs,
                         Extent size, const Chat& chat, Warnings& warnings)
    : model_(&model),
      inputs_(std::move(inputs)),
      size_(size),
      grid_(TokenGrid::of_picture(size, model.pixels_per_token, kPatch)),
      schedule_(inputs_.schedule(request, read_sigmas(request, /*default_steps=*/50, warnings),
                                 grid_.tokens(), warnings)),
      guidance_(read_true_cfg(request, 4, warnings)),
      unseen_tokens_(chat.unseen_tokens) {
  // The encoder is causal, so cutting its input is the same as cutting its output.
  const PromptReader reader{model.tokenizer.get(), "Qwen2.5-VL", chat.longest_text,
                            chat.unseen_tokens};
  for (const std::string& key : guidance_.prompt_keys()) {
    prompts_.push_back(tokenize_prompt(chat.before_prompt + read_text(request, key) + kAfterPrompt,
                                       key, reader, warnings));
  }
  if (request.find<double>("guidance_scale")) {
    warnings.emplace_back("guidance_scale has no effect: this model is guided by true_cfg_scale");
  }
}

std::vector<NamedTensors> PictureTask::branches(
    const std::function<Tensor(std::span<const int64_t>)>& read,
    const std::vector<TokenGrid>& references) const {
  std::vector<Tensor> positions = {centred_positions(grid_, 0)};
  int64_t longest_side = std::max(grid_.rows, grid_.columns);
  for (const TokenGrid& reference : references) {
    positions.push_back(centred_positions(reference, std::ssize(positions)));
    longest_side = std::max({longest_side, reference.rows, reference.columns});
  }

  std::vector<NamedTensors> branches;
  branches.reserve(prompts_.size());
  for (const TokenIds& prompt : prompts_) {
    const Tensor text = read(unpadded(prompt)).slice(0, unseen_tokens_);
    const Tensor along_the_diagonal = at::arange(text.size(0), at::kFloat) + longest_side / 2;
    branches.push_back({{input::kText, text},
                        {input::kTextPositions, along_the_diagonal.unsqueeze(1).repeat({1, 3})},
                        {input::kImagePositions, at::cat(positions)}});
  }
  return branches;
}

std::vector<NamedTensors> PictureTask::encode(const Components& components) const {
  return branches(
      [&](std::span<const int64_t> ids) {
        return components.encode_text("text_encoder", ids).tokens;
      },
      {});
}

Tensor PictureTask::initial_latents(Noise& noise) const {
  return grid_.pack(noise.draw(grid_.latent_shape(model_->transformer.channels)));
}

Start PictureTask::start(const Components& components, Noise& noise, double sigma) const {
  std::vector<Control> controls;
  for (const ControlInput& control : inputs_.controls()) {
    const Config net(model_->info->config(control.component));
    controls.push_back({control.component,
                        {{input::kControl, control.tokens(components, size_, grid_, noise)}},
                        control.scales(schedule_.steps()),
                        land_evenly(model_->transformer.blocks, net.blocks)});
  }
  Start start = inputs_.start(components, size_, grid_, model_->transformer.channels, noise, sigma);
  start.controls = std::move(controls);
  return start;
}

/// Each token keeps the length that the positive branch gave it.
Tensor PictureTask::guide(std::span<const Tensor> predictions) const {
  const auto length = [](const Tensor& x) { return x.norm(2, -1, /*keepdim=*/true); };
  const Tensor guided = guidance_.combine(predictions);
  return guidance_.has_negative ? guided * (length(predictions[0]) / length(guided)) : guided;
}

void PictureTask::stream(const Components& components, const Tensor& latents, Noise& noise,
                         const FrameSink& sink) const {
  components.decode_clip("vae", {grid_.unpack(latents).transpose(0, 1)}, noise, sink);
}

}  // namespace weft::qwen_image
