#pragma once

#include "model.h"
#include "picture_processor.h"

namespace weft::qwen_image {

enum class Pictures : bool { one, several };

/// Qwen-Image-Edit, and with several pictures Edit-Plus. The text encoder looks at each picture,
/// and its tokens follow those of the result.
class EditPipeline : public Pipeline {
 public:
  EditPipeline(const ModelInfo& info, Pictures pictures);

  std::vector<ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::map<std::string, std::string> recommended_texts() const override;
  std::unique_ptr<Task> accept(const Settings& request, Warnings& warnings) const override;

 private:
  class EditTask;

  Model model_;
  bool takes_several_;
  PictureProcessor processor_;
  int64_t picture_id_;  // of the token that a picture takes the place of
};

}  // namespace weft::qwen_image
