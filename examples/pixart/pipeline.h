#pragma once

#include <weft/pipeline.h>

#include "transformer.h"

namespace pixart {

class Pipeline : public weft::Pipeline {
 public:
  explicit Pipeline(const weft::ModelInfo& model);

  std::vector<weft::ComponentUse> components() const override;
  std::map<std::string, double> recommended_settings() const override;
  std::unique_ptr<weft::Task> accept(const weft::Settings& request,
                                     weft::Warnings& warnings) const override;

 private:
  class Task;

  Config config_;
  std::shared_ptr<const weft::Tokenizer> tokenizer_;
  int64_t pixels_per_latent_;
  int64_t usual_side_;
};

}  // namespace pixart
