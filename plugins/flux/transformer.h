#pragma once

#include <optional>

#include "single_block.h"
#include "weft/layers/joint_block.h"

namespace weft::flux {

/// The names of the transformer's conditioning, which are those of its arguments in diffusers.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width]
constexpr const char* kTextPositions = "txt_ids";       // [text tokens, 3]
constexpr const char* kImagePositions = "img_ids";      // [image tokens, 3]
constexpr const char* kPooled = "pooled_projections";   // [1, pooled width]
constexpr const char* kGuidance = "guidance";           // [1]
}  // namespace input

class FluxTransformer : public Transformer {
 public:
  FluxTransformer(const Settings& config, const Weights& weights);

  int64_t block_count() const override { return config_.double_blocks + config_.single_blocks; }
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override;

 private:
  class BoundPass;

  /// What every modulation is computed from: [steps, width].
  Tensor conditions(const NamedTensors& conditioning, const Tensor& timesteps) const;

  Config config_;
  Linear image_in_;
  Linear text_in_;
  Embedder time_in_;
  Embedder pooled_in_;
  std::optional<Embedder> guidance_in_;
  std::vector<JointBlock> double_blocks_;
  std::vector<SingleBlock> single_blocks_;
  Linear final_modulation_;
  AdaptiveNorm final_norm_;
  Linear image_out_;
};

}  // namespace weft::flux
