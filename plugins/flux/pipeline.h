#pragma once

#include "model.h"
#include "weft/picture_inputs.h"

namespace weft::flux {

/// The pipelines of FLUX.1-dev and FLUX.1-schnell, which differ in the pictures that they take.
const Siblings& siblings();

class FluxPipeline : public Pipeline {
 public:
  FluxPipeline(const ModelInfo& info, InputKinds kinds);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::optional<std::string> sibling_for(const Settings& request) const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  Model model_;
  InputKinds kinds_;
};

}  // namespace weft::flux
