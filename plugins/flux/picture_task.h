#pragma once

#include "controls.h"
#include "model.h"
#include "weft/guidance.h"
#include "weft/picture_inputs.h"

namespace weft::flux {

/// A picture from text, and from whatever pictures it is given.
class PictureTask : public Task {
 public:
  struct Defaults {
    double guidance = 3.5;
    int64_t steps = 28;
  };

  /// The model outlives it.
  PictureTask(const Model& model, const Settings& request, PictureInputs inputs, Extent size,
              Defaults defaults, Warnings& warnings);

  Extent extent() const override { return size_; }
  Schedule schedule() const override { return schedule_; }
  std::vector<NamedTensors> encode(const Components& components) const override;
  Tensor initial_latents(Noise& noise) const override;
  Start start(const Components& components, Noise& noise, double sigma) const override;
  Tensor guide(std::span<const Tensor> predictions) const override {
    return true_cfg_.combine(predictions);
  }
  Tensor decode(const Components& components, const Tensor& latents) const override;

 protected:
  const PictureInputs& inputs() const { return inputs_; }
  const TokenGrid& grid() const { return grid_; }

 private:
  struct Prompt {
    std::vector<int64_t> clip;
    std::vector<int64_t> t5;
  };

  Prompt tokenize(const std::string& key, const Settings& request, Warnings& warnings) const;

  const Model* model_;
  PictureInputs inputs_;
  Extent size_;
  TokenGrid grid_;
  Schedule schedule_;
  Controls controls_;
  double guidance_;
  Guidance true_cfg_;
  int64_t text_length_;
  std::vector<Prompt> prompts_;
};

}  // namespace weft::flux
