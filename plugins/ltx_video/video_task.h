#pragma once

#include "latent_space.h"
#include "weft/guidance.h"

namespace weft::ltx_video {

/// LTXConditionPipeline has a schedule and frame positions of its own, and masks T5's padding.
enum class Recipe : std::uint8_t { original, condition };

/// What the pipelines need to know of a folder.
struct Model {
  /// Checks that the components fit one another.
  explicit Model(const ModelInfo& info);
  static std::vector<ComponentUse> components(bool encodes);

  const ModelInfo* info;
  LatentSpace space;
  std::shared_ptr<const Tokenizer> tokenizer;
};

/// A video from text.
class VideoTask : public Task {
 public:
  static constexpr Extent kUsual{704, 512, 161, 25};

  /// The size that a video has unless the request gives one, if it follows this input.
  static Extent usual_like(const Extent& input, const Model& model, const Settings& request);

  /// The model outlives it.
  VideoTask(const Model& model, Recipe recipe, const Settings& request, const Extent& usual,
            Warnings& warnings);

  Extent extent() const override { return extent_; }
  Schedule schedule() const override { return schedule_; }
  std::vector<NamedTensors> encode(const Components& components) const override;
  Tensor initial_latents(Noise& noise) const override;
  Tensor guide(std::span<const Tensor> predictions) const override;
  Tensor final_latents(const Tensor& latents) const override;
  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override;

 protected:
  const LatentSpace& space() const { return model_->space; }
  const TokenGrid& grid() const { return grid_; }
  /// Of the tokens of so many latent frames, the first of which is frame `first` of the video.
  Tensor positions(int64_t frames, int64_t first) const;

 private:
  const Model* model_;
  bool original_;
  Extent extent_;
  TokenGrid grid_;
  Schedule schedule_;
  Guidance guidance_;
  double rescale_;
  Decoding decoding_;
  std::vector<TokenIds> prompts_;
};

}  // namespace weft::ltx_video
