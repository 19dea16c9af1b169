#pragma once

#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/embedding.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::text {

/// The language model's part of a config.
Settings text_config(const Settings& config);

/// The language model of transformers' Qwen2_5_VLForConditionalGeneration, on text alone. It gives
/// the last hidden state, after the final norm.
class Qwen2Encoder : public TextEncoder {
 public:
  struct Config {
    explicit Config(const Settings& config);

    int64_t vocabulary;
    int64_t width;
    int64_t mlp_width;
    int64_t heads;
    int64_t key_heads;
    int64_t head_size;
    int64_t blocks;
    double eps;
    double theta;
    Activation activation;
  };

  Qwen2Encoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override;

 private:
  class Block {
   public:
    Block(const Weights& weights, const Config& config);
    void update(const Tensor& x, const Tensor& rotation) const;

   private:
    RmsNorm attention_norm_;
    Linear query_;
    Linear key_value_;
    Attention attention_;
    Linear attention_out_;
    RmsNorm mlp_norm_;
    Linear mlp_in_;
    Activation activation_;
    Linear mlp_gated_;
    Linear mlp_out_;
  };

  Config config_;
  Embedding tokens_;
  std::vector<Block> blocks_;
  RmsNorm final_norm_;
};

}  // namespace weft::text
