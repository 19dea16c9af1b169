#pragma once

#include "model.h"

namespace weft::wan {

/// Text to video, and what Wan's other pipelines have in common with it.
class WanPipeline : public Pipeline {
 public:
  explicit WanPipeline(const ModelInfo& info) : model_(info) {}

  std::vector<ComponentUse> components() const override {
    return model_.components(/*encodes=*/false);
  }
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::optional<std::string> sibling_for(const Settings& request) const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 protected:
  const Model& model() const { return model_; }

 private:
  Model model_;
};

}  // namespace weft::wan
