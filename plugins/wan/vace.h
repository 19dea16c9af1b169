#pragma once

#include "pipeline.h"

namespace weft::wan {

/// A video that follows a clip where its mask is light, keeps it where that is dark, and shows the
/// subjects of reference pictures.
class VacePipeline : public WanPipeline {
 public:
  explicit VacePipeline(const ModelInfo& info);

  std::vector<ComponentUse> components() const override {
    return model().components(/*encodes=*/true);
  }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;
};

}  // namespace weft::wan
