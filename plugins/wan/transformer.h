#pragma once

#include "block.h"

namespace weft::wan {

/// The names of the transformer's conditioning.
namespace input {
constexpr const char* kText = "encoder_hidden_states";           // [text tokens, text width]
constexpr const char* kTextPadding = "text_padding";             // the zeros that follow it
constexpr const char* kPicture = "encoder_hidden_states_image";  // [its tokens, picture width]
constexpr const char* kPositions = "positions";                  // [tokens, 3]
}  // namespace input

/// Brings the image encoder's tokens to the model's width.
class PictureEmbedder {
 public:
  PictureEmbedder(const Weights& weights, const Config& config);
  Tensor operator()(const Tensor& tokens) const;

 private:
  Tensor positions_;  // which tell a first frame from a last one
  LayerNorm norm_in_;
  Linear in_;
  Linear out_;
  LayerNorm norm_out_;
};

class WanTransformer : public Transformer {
 public:
  class BoundPass : public Pass {
   public:
    BoundPass(const WanTransformer& model, const NamedTensors& conditioning,
              const Tensor& timesteps, const Sequence& sequence);

    Tokens embed(const Tensor& latents, int64_t step) const override;
    void block(int64_t index, Tokens& tokens) const override;
    Tensor head(const Tokens& tokens) const override;

   protected:
    const TokenLayout& layout() const { return layout_; }
    std::vector<Block::Prepared> prepare(const std::vector<Block>& blocks) const;

   private:
    const WanTransformer* model_;
    TokenLayout layout_;
    Block::Inputs inputs_;
    std::vector<Block::Prepared> prepared_;
    Tensor final_modulations_;  // [timesteps, 2, width]
  };

  WanTransformer(const Settings& config, const Weights& weights);

  const Config& shape() const { return config_; }
  bool is_replayable() const override { return true; }
  int64_t block_count() const override { return config_.blocks; }
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override {
    return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
  }

 private:
  Config config_;
  Linear video_in_;
  Embedder text_in_;
  std::optional<PictureEmbedder> picture_in_;
  Embedder time_in_;
  Linear time_to_modulations_;
  std::vector<Block> blocks_;
  Tensor final_modulation_;
  AdaptiveNorm final_norm_;
  Linear video_out_;
};

}  // namespace weft::wan
