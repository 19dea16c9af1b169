#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::flux {

/// Text to picture, as diffusers' FluxPipeline does it.
class FluxPipeline : public Pipeline {
 public:
  explicit FluxPipeline(const ModelInfo& model);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  class TextToImage;

  Config transformer_;
  int64_t pixels_per_token_;  // along one side
  int64_t clip_length_;
  std::shared_ptr<const Tokenizer> clip_tokenizer_;
  std::shared_ptr<const Tokenizer> t5_tokenizer_;
};

}  // namespace weft::flux
