#pragma once

#include "model.h"
#include "weft/guidance.h"

namespace weft::wan {

/// A video from text.
class VideoTask : public Task {
 public:
  struct Inputs {
    std::optional<Extent> shape = {};  // that the video follows where the request gives no size
    double frame_rate = 0;             // the same; zero for the model's own
    int64_t references = 0;  // latent frames that go before the video, and are not decoded
  };

  static constexpr int64_t kUsualFrames = 81;

  /// The model outlives it.
  VideoTask(const Model& model, const Settings& request, const Inputs& inputs, Warnings& warnings);

  Extent extent() const override { return extent_; }
  Schedule schedule() const override { return {sigmas_, grid_.tokens(), Spacing::own}; }
  std::vector<NamedTensors> encode(const Components& components) const override;
  Tensor initial_latents(Noise& noise) const override;
  size_t expert(double noise_level) const override {
    return noise_level < model_->boundary.value_or(0) ? 1 : 0;
  }
  Tensor guide(std::span<const Tensor> predictions) const override {
    return guide_expert(0, predictions);
  }
  Tensor guide_expert(size_t expert, std::span<const Tensor> predictions) const override {
    return guidance_.at(expert).combine(predictions);
  }
  Tensor final_latents(const Tensor& latents) const override { return grid_.unpack(latents); }
  void stream(const Components& components, const Tensor& latents, Noise& noise,
              const FrameSink& sink) const override {
    components.decode_clip("vae", {latents.slice(1, references_).transpose(0, 1)}, noise, sink);
  }

 protected:
  const Model& model() const { return *model_; }
  const TokenGrid& grid() const { return grid_; }

 private:
  void check_size(const Settings& request) const;
  void read_second_guidance(const Settings& request, Warnings& warnings);

  const Model* model_;
  int64_t references_;
  TokenGrid grid_;
  Extent extent_;
  std::vector<double> sigmas_;
  std::vector<Guidance> guidance_;  // by expert
  std::vector<TokenIds> prompts_;
};

}  // namespace weft::wan
