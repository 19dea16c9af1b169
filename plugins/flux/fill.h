#pragma once

#include "model.h"

namespace weft::flux {

/// FLUX.1-Fill, whose transformer sees a masked picture and its mask beside each token.
class FillPipeline : public Pipeline {
 public:
  explicit FillPipeline(const ModelInfo& info);

  std::vector<ComponentUse> components() const override {
    return model_.components(/*encodes=*/true);
  }
  std::map<std::string, double> recommended_settings() const override {
    return {{"num_inference_steps", 50}, {"guidance_scale", 30}};
  }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  Model model_;
};

}  // namespace weft::flux
