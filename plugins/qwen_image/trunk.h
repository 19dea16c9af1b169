#pragma once

#include "config.h"
#include "weft/layers/joint_block.h"
#include "weft/layers/joint_passes.h"

namespace weft::qwen_image {

/// The names of the conditioning.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width], unpadded
constexpr const char* kTextPositions = "txt_ids";       // [text tokens, 3]
constexpr const char* kImagePositions = "img_ids";      // [image tokens, 3]
}  // namespace input

constexpr double kNormEps = 1e-6;

/// The embedders and blocks, which the transformer and its ControlNets have alike.
class Trunk {
 public:
  class Bound {
   public:
    Bound(const Trunk& trunk, const NamedTensors& conditioning, const Tensor& timesteps,
          const Sequence& sequence);

    /// What the modulations of the result's tokens are computed from: [steps, width].
    Tensor conditions() const {
      return conditions_.slice(0, 0, {}, std::ssize(layout_.runs.list())).contiguous();
    }
    Tokens embed(const Tensor& latents, int64_t step) const;
    void block(int64_t index, Tokens& tokens) const;

   private:
    const Trunk* trunk_;
    Tensor text_;
    TokenLayout layout_;
    Tensor conditions_;
    std::vector<Tensor> modulations_;  // by block
  };

  Trunk(const Settings& config, const Weights& weights);
  const Config& config() const { return config_; }

 private:
  Config config_;
  Linear image_in_;
  RmsNorm text_norm_;
  Linear text_in_;
  Embedder time_in_;
  std::vector<JointBlock> blocks_;
};

}  // namespace weft::qwen_image
