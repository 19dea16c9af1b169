#pragma once

#include "latent_space.h"

namespace weft::ltx_video {

/// Doubles the sides of a clip, or of the latents of an earlier run. It takes no steps.
class UpsamplePipeline : public Pipeline {
 public:
  explicit UpsamplePipeline(const ModelInfo& info);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override { return {}; }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  const ModelInfo* info_;
  LatentSpace space_;
};

}  // namespace weft::ltx_video
