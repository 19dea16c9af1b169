#pragma once

#include "clip_processor.h"
#include "pipeline.h"

namespace weft::wan {

/// A video from its first frame, and perhaps its last. TI2V holds the first among its latents. The
/// others see both beside their latents, and Wan 2.1 also through an image encoder.
class ImageToVideoPipeline : public WanPipeline {
 public:
  static constexpr const char* kName = "WanImageToVideoPipeline";

  explicit ImageToVideoPipeline(const ModelInfo& info);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  std::optional<ClipProcessor> processor_;
};

}  // namespace weft::wan
