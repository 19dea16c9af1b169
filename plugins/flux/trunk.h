#pragma once

#include "single_block.h"
#include "weft/layers/joint_block.h"
#include "weft/layers/joint_passes.h"

namespace weft::flux {

/// The names of the conditioning, which are those of the models' arguments in diffusers.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width]
constexpr const char* kTextPositions = "txt_ids";       // [text tokens, 3]
constexpr const char* kImagePositions = "img_ids";      // [image tokens, 3]
constexpr const char* kPooled = "pooled_projections";   // [1, pooled width]
constexpr const char* kGuidance = "guidance";           // [1]
}  // namespace input

/// The embedders and blocks, which the transformer and its ControlNets have alike.
class Trunk {
 public:
  class Bound {
   public:
    /// `prefix` is [tokens, width], or undefined. It goes before the text, at position zero.
    Bound(const Trunk& trunk, const NamedTensors& conditioning, const Tensor& timesteps,
          const Sequence& sequence, const Tensor& prefix = {});

    /// What every modulation is computed from: [steps, width].
    const Tensor& conditions() const { return conditions_; }
    Tokens embed(const Tensor& latents, int64_t step) const;
    void block(int64_t index, Tokens& tokens) const;

   private:
    const Trunk* trunk_;
    Tensor text_;
    TokenLayout layout_;
    Tensor conditions_;
    std::vector<Tensor> modulations_;  // by block, then by step
  };

  Trunk(const Settings& config, const Weights& weights);
  const Config& config() const { return config_; }

 private:
  Tensor conditions(const NamedTensors& conditioning, const Tensor& timesteps) const;

  Config config_;
  Linear image_in_;
  Linear text_in_;
  Embedder time_in_;
  Embedder pooled_in_;
  std::optional<Embedder> guidance_in_;
  std::vector<JointBlock> double_blocks_;
  std::vector<SingleBlock> single_blocks_;
};

}  // namespace weft::flux
