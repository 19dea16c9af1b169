#pragma once

#include "model.h"
#include "weft/picture_inputs.h"

namespace weft::qwen_image {

/// The pipelines of Qwen-Image, which differ in the pictures that they take.
const Siblings& siblings();

class QwenImagePipeline : public Pipeline {
 public:
  QwenImagePipeline(const ModelInfo& info, InputKinds kinds);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override {
    return {{"negative_prompt", " "}};
  }
  std::optional<std::string> sibling_for(const Settings& request) const override {
    return sibling_among(siblings(), request);
  }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  Model model_;
  InputKinds kinds_;
  std::vector<ComponentUse> controlnets_;
};

}  // namespace weft::qwen_image
