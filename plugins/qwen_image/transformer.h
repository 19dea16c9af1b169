#pragma once

#include "config.h"
#include "weft/layers/joint_block.h"

namespace weft::qwen_image {

/// The names of the transformer's conditioning.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width], unpadded
constexpr const char* kTextPositions = "txt_ids";       // [text tokens, 3]
constexpr const char* kImagePositions = "img_ids";      // [image tokens, 3]
}  // namespace input

class QwenImageTransformer : public Transformer {
 public:
  QwenImageTransformer(const Settings& config, const Weights& weights);

  int64_t block_count() const override { return config_.blocks; }
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override;

 private:
  class BoundPass;

  Config config_;
  Linear image_in_;
  RmsNorm text_norm_;
  Linear text_in_;
  Embedder time_in_;
  std::vector<JointBlock> blocks_;
  Linear final_modulation_;
  AdaptiveNorm final_norm_;
  Linear image_out_;
};

}  // namespace weft::qwen_image
