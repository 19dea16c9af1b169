#pragma once

#include <optional>

#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/embedding.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::text {

/// transformers' T5EncoderModel. Padding is attended like any other token.
class T5Encoder : public TextEncoder {
 public:
  T5Encoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override;

 private:
  struct Config {
    explicit Config(const Settings& config);

    int64_t vocabulary;
    int64_t width;
    int64_t mlp_width;
    int64_t heads;
    int64_t head_size;
    int64_t blocks;
    int64_t buckets;
    int64_t farthest;  // greater distances share the last bucket
    double eps;
    bool gated;
    Activation activation;
  };

  class Block {
   public:
    Block(const Weights& weights, const Config& config);
    void update(const Tensor& x, const Tensor& position_bias) const;

   private:
    RmsNorm attention_norm_;
    Linear qkv_;
    Attention attention_;
    Linear attention_out_;
    RmsNorm mlp_norm_;
    Linear mlp_in_;
    Activation activation_;
    std::optional<Linear> mlp_gated_;
    Linear mlp_out_;
  };

  /// [heads, tokens, tokens]
  Tensor position_bias(int64_t tokens) const;

  Config config_;
  Embedding tokens_;
  Embedding distances_;
  std::vector<Block> blocks_;
  RmsNorm final_norm_;
};

}  // namespace weft::text
