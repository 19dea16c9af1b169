#include "video_task.h"

#include "prompt_cleaning.h"
#include "transformer.h"
#include "weft/request_keys.h"

namespace weft::wan {
namespace {

constexpr int64_t kSideMultiple = 16;
constexpr Extent kUsualSize{832, 480};
constexpr Bounds<int64_t> kTextLength{1, 4096};

}  // namespace

VideoTask::VideoTask(const Model& model, const Settings& request, const Inputs& inputs,
                     Warnings& warnings)
    : model_(&model), references_(inputs.references) {
  const int64_t unit = model.pixels_per_token;
  const Extent usual =
      inputs.shape ? size_like(*inputs.shape, request, kUsualSize, unit) : kUsualSize;
  const int64_t length = read_latent_frames(request, kUsualFrames, model.frames_per_token,
                                            FrameRounding::nearest_group, warnings);
  const double own_rate = model.is_ti2v ? 24 : 16;
  extent_.height = read_strict_side(request, "height", usual.height, kSideMultiple, unit, warnings);
  extent_.width = read_strict_side(request, "width", usual.width, kSideMultiple, unit, warnings);
  extent_.frames = (length - 1) * model.frames_per_token + 1;
  extent_.frame_rate =
      read_frame_rate(request, inputs.frame_rate > 0 ? inputs.frame_rate : own_rate);
  grid_ = TokenGrid::of_picture(extent_, unit, model.transformer.patch)
              .with_frames(references_ + length);
  check_size(request);

  sigmas_ = read_steps(request, /*default_steps=*/50);
  guidance_ = {read_guidance(request, 5, warnings)};
  read_second_guidance(request, warnings);
  const PromptReader reader{model.tokenizer.get(), "UMT5",
                            request.integer("max_sequence_length", 512, kTextLength)};
  for (const std::string& key : guidance_[0].prompt_keys()) {
    prompts_.push_back(
        tokenize_prompt(clean_prompt(read_text(request, key)), key, reader, warnings));
  }
}

void VideoTask::check_size(const Settings& request) const {
  require_few_enough_tokens(request, grid_.tokens());
  const int64_t longest = model_->transformer.longest_axis;
  for (const auto& [key, tokens] :
       {std::pair("num_frames", grid_.frames), {"height", grid_.rows}, {"width", grid_.columns}}) {
    if (tokens > longest) {
      throw request.error(key, concat("this is ", tokens,
                                      " tokens long, and the model has positions for ", longest));
    }
  }
}

void VideoTask::read_second_guidance(const Settings& request, Warnings& warnings) {
  const Guidance first = guidance_[0];
  if (!model_->boundary) {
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

std::vector<NamedTensors> VideoTask::encode(const Components& components) const {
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

Tensor VideoTask::initial_latents(Noise& noise) const {
  const int64_t token_width = model_->transformer.out_channels * grid_.patch * grid_.patch;
  return grid_.pack(noise.draw_float32(grid_.latent_shape(token_width)));
}

}  // namespace weft::wan
