#pragma once

#include <optional>

#include "config.h"
#include "weft/pipeline.h"

namespace weft::wan {

/// Text to video, as diffusers' WanPipeline does it.
class WanPipeline : public Pipeline {
 public:
  explicit WanPipeline(const ModelInfo& model);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  class TextToVideo;

  Config transformer_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  std::optional<double> boundary_;  // the noise level below which the second expert takes over
  int64_t pixels_per_token_;        // along one side
  int64_t frames_per_token_;
  bool is_ti2v_;
};

}  // namespace weft::wan
