#pragma once

#include "model.h"
#include "weft/guidance.h"
#include "weft/picture_inputs.h"

namespace weft::qwen_image {

/// The chat that a model was trained with, up to the prompt. The transformer misses its start.
struct Chat {
  std::string before_prompt;
  int64_t unseen_tokens;
  int64_t longest_text;  // in tokens, after those
};

/// A picture from text, and from whatever pictures it is given.
class PictureTask : public Task {
 public:
  /// The model outlives it.
  PictureTask(const Model& model, const Settings& request, PictureInputs inputs, Extent size,
              const Chat& chat, Warnings& warnings);

  Extent extent() const override { return size_; }
  Schedule schedule() const override { return schedule_; }
  std::vector<NamedTensors> encode(const Components& components) const override;
  Tensor initial_latents(Noise& noise) const override;
  Start start(const Components& components, Noise& noise, double sigma) const override;
  Tensor guide(std::span<const Tensor> predictions) const override;
  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override;

 protected:
  const Model& model() const { return *model_; }
  const TokenGrid& grid() const { return grid_; }
  const std::vector<TokenIds>& prompts() const { return prompts_; }
  /// Each branch's conditioning. `read` encodes its chat, and `references` follow the result.
  std::vector<NamedTensors> branches(const std::function<Tensor(std::span<const int64_t>)>& read,
                                     const std::vector<TokenGrid>& references) const;

 private:
  const Model* model_;
  PictureInputs inputs_;
  Extent size_;
  TokenGrid grid_;
  Schedule schedule_;
  Guidance guidance_;
  int64_t unseen_tokens_;
  std::vector<TokenIds> prompts_;
};

}  // namespace weft::qwen_image
