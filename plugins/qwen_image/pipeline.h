#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::qwen_image {

/// Text to picture, as diffusers' QwenImagePipeline does it.
class QwenImagePipeline : public Pipeline {
 public:
  explicit QwenImagePipeline(const ModelInfo& model);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  class TextToImage;

  Config transformer_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  int64_t pixels_per_token_;  // along one side
};

}  // namespace weft::qwen_image
