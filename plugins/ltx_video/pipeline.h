#pragma once

#include "video_task.h"

namespace weft::ltx_video {

/// Text to video, and what the pipelines that take pictures have in common with it.
class LtxPipeline : public Pipeline {
 public:
  explicit LtxPipeline(const ModelInfo& info, bool encodes = false)
      : model_(info), encodes_(encodes) {}

  std::vector<ComponentUse> components() const override { return Model::components(encodes_); }
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::optional<std::string> sibling_for(const Settings& request) const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 protected:
  const Model& model() const { return model_; }

 private:
  Model model_;
  bool encodes_;
};

/// A video from its first frame.
class ImageToVideoPipeline : public LtxPipeline {
 public:
  static constexpr const char* kName = "LTXImageToVideoPipeline";

  explicit ImageToVideoPipeline(const ModelInfo& info) : LtxPipeline(info, /*encodes=*/true) {}
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;
};

}  // namespace weft::ltx_video
