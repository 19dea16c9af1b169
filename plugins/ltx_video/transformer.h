#pragma once

#include "config.h"
#include "weft/component.h"
#include "weft/layers/across_heads.h"
#include "weft/layers/mlp.h"
#include "weft/layers/norms.h"

namespace weft::ltx_video {

/// The names of the transformer's conditioning, which are those of its arguments in diffusers.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width], unpadded
constexpr const char* kPositions = "video_coords";      // [tokens, 3]: seconds, and pixels
}  // namespace input

class Block {
 public:
  /// What the block needs of one request.
  struct Prepared {
    Tensor time;  // [timesteps, 6, width]
    FixedKeys text;
  };

  Block(const Weights& weights, const Config& config);

  Prepared prepare(const Tensor& time, const Tensor& text) const;
  void operator()(Tokens& tokens, const Prepared& prepared, const TokenLayout& layout) const;

 private:
  Tensor modulation_;
  AdaptiveRmsNorm norm_;
  SelfAttention self_attention_;
  KeyProjection text_keys_;
  CrossAttention cross_attention_;
  FeedForward mlp_;
};

class LtxTransformer : public Transformer {
 public:
  LtxTransformer(const Settings& config, const Weights& weights);

  bool is_replayable() const override { return true; }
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

}  // namespace weft::ltx_video
