#pragma once

#include "model.h"

namespace weft::flux {

/// FLUX.1-Kontext, which edits a picture whose tokens follow those of the result.
class KontextPipeline : public Pipeline {
 public:
  explicit KontextPipeline(const ModelInfo& info) : model_(info) {
    model_.require_extra_channels(0);
  }

  std::vector<ComponentUse> components() const override {
    return model_.components(/*encodes=*/true);
  }
  std::map<std::string, double> recommended_settings() const override {
    return {{"num_inference_steps", 28}, {"guidance_scale", 2.5}};
  }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  Model model_;
};

}  // namespace weft::flux
