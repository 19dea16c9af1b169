#include "edit.h"

#include <ATen/ops/cat.h>

#include "picture_task.h"
#include "weft/request_keys.h"

namespace weft::qwen_image {
namespace {

using PictureList = std::vector<std::shared_ptr<const Picture>>;

constexpr const char* kBeforePictures =
    "<|im_start|>system\nDescribe the key features of the input image (color, shape, size, "
    "texture, "
    "objects, background), then explain how the user's text instruction should alter or modify the "
    "image. Generate a new image that meets the user's requirements while maintaining consistency "
    "with the original input where appropriate.<|im_end|>\n<|im_start|>user\n";
constexpr const char* kPicture = "<|vision_start|><|image_pad|><|vision_end|>";
constexpr int64_t kTokensBeforePictures = 64;
constexpr int64_t kLongestText = 2048;
constexpr size_t kMostPictures = 8;

constexpr int64_t kSideMultiple = 32;
constexpr Extent kReferenceSize{1024, 1024};
constexpr Extent kGlimpseSize{384, 384};  // what Edit-Plus shows its text encoder

Extent at_area_of(const Extent& size, const Picture& picture) {
  return shape_at_area(picture.extent(), size.width * size.height, kSideMultiple);
}

Chat chat_about(size_t pictures, bool numbered) {
  std::string text = kBeforePictures;
  for (size_t i = 1; i <= pictures; ++i) {
    text += concat(numbered ? concat("Picture ", i, ": ") : "", kPicture);
  }
  return {text, kTokensBeforePictures, kLongestText};
}

Extent read_size(const Settings& request, const Picture& picture, int64_t unit,
                 Warnings& warnings) {
  const bool is_asked = request.set_by_user("width") || request.set_by_user("height");
  return read_sides(
      request,
      size_like(picture.extent(), request, kReferenceSize, is_asked ? unit : kSideMultiple), unit,
      warnings);
}

}  // namespace

class EditPipeline::EditTask : public PictureTask {
 public:
  EditTask(const EditPipeline& pipeline, const Settings& request, const PictureList& pictures,
           Warnings& warnings)
      : PictureTask(
            pipeline.model_, request, {},
            read_size(request, *pictures.back(), pipeline.model_.pixels_per_token, warnings),
            chat_about(pictures.size(), pipeline.takes_several_), warnings),
        pipeline_(&pipeline),
        pictures_(pictures),
        on_grid_(request.choice("vision_positions", {"sequential", "grid"}) == "grid") {
    for (const auto& picture : pictures_) {
      references_.push_back(TokenGrid::of_picture(at_area_of(kReferenceSize, *picture),
                                                  model().pixels_per_token, kPatch));
    }
    if (std::ranges::count(prompts().front().ids, pipeline.picture_id_) < std::ssize(pictures_)) {
      throw model()
          .info->config("text_encoder")
          .error("image_token_id", "the tokenizer gives <|image_pad|> another id");
    }
    if (request.find<int64_t>("max_sequence_length")) {
      warnings.emplace_back("max_sequence_length has no effect when editing");
    }
  }

  std::vector<NamedTensors> encode(const Components& components) const override {
    std::vector<Tensor> seen;
    for (const auto& picture : pictures_) {
      const Extent size =
          at_area_of(pipeline_->takes_several_ ? kGlimpseSize : kReferenceSize, *picture);
      seen.push_back(components.use<PictureTextEncoder>("text_encoder", [&](const auto& encoder) {
        return encoder.see(pipeline_->processor_(resize(picture->bytes(), size.height, size.width))
                               .to(components.device()));
      }));
    }
    const auto read = [&](std::span<const int64_t> ids) {
      // The pictures come first, so a prompt that spells their token keeps it as it is.
      std::vector<PictureTextEncoder::Insert> inserts;
      for (int64_t index = 0; inserts.size() < seen.size(); ++index) {
        if (ids[index] == pipeline_->picture_id_) {
          inserts.push_back({index, seen[inserts.size()]});
        }
      }
      return components.use<PictureTextEncoder>("text_encoder", [&](const auto& encoder) {
        return encoder.read(ids, inserts, on_grid_);
      });
    };
    return branches(read, references_);
  }

  Start start(const Components& components, Noise& noise, double /*sigma*/) const override {
    std::vector<Tensor> tokens;
    for (const auto& picture : pictures_) {
      const Tensor pixels = picture->pixels(at_area_of(kReferenceSize, *picture));
      tokens.push_back(
          references_[tokens.size()].pack(components.encode_picture("vae", pixels).mode()));
    }
    const Tensor references = at::cat(tokens);
    Start start{initial_latents(noise), steps_with_tokens(references)};
    if (model().transformer.references_are_clean) {
      start.runs = {{grid().tokens()}, {references.size(0), 0}};
    }
    return start;
  }

 private:
  const EditPipeline* pipeline_;
  PictureList pictures_;
  bool on_grid_;
  std::vector<TokenGrid> references_;
};

EditPipeline::EditPipeline(const ModelInfo& info, Pictures pictures)
    : model_(info),
      takes_several_(pictures == Pictures::several),
      processor_(info.config("processor")),
      picture_id_(info.config("text_encoder").get<int64_t>("image_token_id", 151655)) {}

std::vector<ComponentUse> EditPipeline::components() const {
  return {{"text_encoder", Role::text_encoder, {"visual"}},
          {"transformer", Role::transformer},
          {"vae", Role::autoencoder, {"encoder"}}};
}

std::map<std::string, double> EditPipeline::recommended_settings() const {
  return {{"num_inference_steps", takes_several_ ? 40 : 50}, {"true_cfg_scale", 4}};
}

std::map<std::string, std::string> EditPipeline::recommended_texts() const {
  return {{"negative_prompt", " "}, {"vision_positions", "grid"}};
}

std::unique_ptr<Task> EditPipeline::accept(const Settings& request, Warnings& warnings) const {
  const auto pictures = model_.info->pictures(request, "image", kMostPictures);
  if (pictures.empty()) {
    throw request.missing(
        "image", takes_several_ ? concat("1 to ", kMostPictures, " pictures") : "a picture");
  }
  if (pictures.size() > 1 && !takes_several_) {
    throw request.error(
        "image", concat("expected one picture, or an Edit-Plus model, found ", pictures.size()));
  }
  return std::make_unique<EditTask>(*this, request, pictures, warnings);
}

}  // namespace weft::qwen_image
