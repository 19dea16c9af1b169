#pragma once

#include "pipeline.h"

namespace weft::ltx_video {

/// A video from text, from pictures and clips at any frames, or from the latents of an earlier run.
/// The folders from 0.9.7 on name it.
class ConditionPipeline : public LtxPipeline {
 public:
  static constexpr const char* kName = "LTXConditionPipeline";

  explicit ConditionPipeline(const ModelInfo& info) : LtxPipeline(info, /*encodes=*/true) {}
  std::vector<ComponentUse> components_for(const Settings& request) const override;
  std::optional<std::string> sibling_for(const Settings& /*request*/) const override {
    return std::nullopt;
  }
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;
};

}  // namespace weft::ltx_video
