#pragma once

#include "config.h"
#include "weft/pipeline.h"

namespace weft::ltx_video {

/// Text to video, as diffusers' LTXPipeline does it.
class LtxPipeline : public Pipeline {
 public:
  explicit LtxPipeline(const ModelInfo& model) : LtxPipeline(model, Recipe::original) {}

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 protected:
  enum class Recipe : std::uint8_t { original, condition };
  LtxPipeline(const ModelInfo& model, Recipe recipe);

 private:
  class TextToVideo;

  Recipe recipe_;
  Config transformer_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  int64_t pixels_per_token_;  // along one side
  int64_t frames_per_token_;
  bool decoder_denoises_;
};

/// Text to video, as LTXConditionPipeline does it: with its own schedule and frame positions, and
/// with T5's padding masked. The folders from 0.9.7 on name it.
class LtxConditionPipeline : public LtxPipeline {
 public:
  explicit LtxConditionPipeline(const ModelInfo& model) : LtxPipeline(model, Recipe::condition) {}
};

}  // namespace weft::ltx_video
