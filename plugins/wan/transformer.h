#pragma once

#include <optional>

#include "config.h"
#include "weft/component.h"
#include "weft/layers/across_heads.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft::wan {

/// The names of the transformer's conditioning.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width]
constexpr const char* kTextPadding = "text_padding";    // the zeros that follow it
constexpr const char* kPositions = "positions";         // [tokens, 3]
}  // namespace input

class Block {
 public:
  /// What the block needs of one request.
  struct Prepared {
    Tensor modulations;  // [steps, 6, width]
    CrossAttention::Context text;
  };

  Block(const Weights& weights, const Config& config);

  Prepared prepare(const Tensor& time, const Tensor& text, int64_t padding) const;
  void operator()(Tokens& tokens, const Prepared& prepared, const TokenLayout& layout) const;

 private:
  Tensor modulation_;
  AdaptiveNorm norm_;
  SelfAttention self_attention_;
  std::optional<LayerNorm> cross_norm_;
  CrossAttention cross_attention_;
  FeedForward mlp_;
};

class WanTransformer : public Transformer {
 public:
  WanTransformer(const Settings& config, const Weights& weights);

  int64_t block_count() const override { return config_.blocks; }
  std::unique_ptr<Pass> prepare(const NamedTensors& conditioning, const Tensor& timesteps,
                                const Sequence& sequence) const override;

 private:
  class BoundPass;

  Config config_;
  Linear video_in_;
  Embedder text_in_;
  Embedder time_in_;
  Linear time_to_modulations_;
  std::vector<Block> blocks_;
  Tensor final_modulation_;
  AdaptiveNorm final_norm_;
  Linear video_out_;
};

}  // namespace weft::wan
