#include "pipeline.h"

#include "picture_task.h"
#include "weft/config_checks.h"

namespace weft::qwen_image {
namespace {

constexpr const char* kBeforePrompt =
    "<|im_start|>system\nDescribe the image by detailing the color, shape, size, texture, "
    "quantity, text, spatial relationships of the objects and background:<|im_end|>\n"
    "<|im_start|>user\n";
constexpr int64_t kTokensBeforePrompt = 34;

}  // namespace

const Siblings& siblings() {
  static const Siblings all = {{"QwenImagePipeline", {}},
                               {"QwenImageImg2ImgPipeline", {.image = true}},
                               {"QwenImageInpaintPipeline", {.image = true, .mask = true}},
                               {"QwenImageControlNetPipeline", {.control = true}}};
  return all;
}

QwenImagePipeline::QwenImagePipeline(const ModelInfo& info, InputKinds kinds)
    : model_(info),
      kinds_(kinds),
      controlnets_(kinds.control ? controlnets_of(info) : std::vector<ComponentUse>()) {
  for (const ComponentUse& use : controlnets_) {
    const Settings net = info.config(use.name);
    net.choice("_class_name", {"QwenImageControlNetModel"});
    require_fit(net, "in_channels", 64, model_.transformer.channels);
    require_fit(net, "num_attention_heads", 24, model_.transformer.heads);
    require_fit(net, "attention_head_dim", 128, model_.transformer.head_size);
    require_fit(net, "joint_attention_dim", 3584, model_.transformer.text_width);
  }
}

std::vector<ComponentUse> QwenImagePipeline::components() const {
  std::vector<ComponentUse> uses = {{"text_encoder", Role::text_encoder},
                                    {"transformer", Role::transformer},
                                    {"vae", Role::autoencoder, encoder_if(kinds_ != InputKinds())}};
  uses.insert(uses.end(), controlnets_.begin(), controlnets_.end());
  return uses;
}

std::map<std::string, double> QwenImagePipeline::recommended_settings() const {
  return {{"width", 1328}, {"height", 1328}, {"num_inference_steps", 50}, {"true_cfg_scale", 4}};
}

std::unique_ptr<Task> QwenImagePipeline::accept(const Settings& request, Warnings& warnings) const {
  const PictureInputs inputs(*model_.info, request, kinds_);
  const Extent size =
      inputs.read_size(request, model_.usual_size(), model_.pixels_per_token, warnings);
  const Chat chat{kBeforePrompt, kTokensBeforePrompt,
                  request.integer("max_sequence_length", 512, {1, 1024})};
  return std::make_unique<PictureTask>(model_, request, inputs, size, chat, warnings);
}

}  // namespace weft::qwen_image
