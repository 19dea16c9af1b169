#pragma once

#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/embedding.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::text {

/// transformers' CLIPTextModel.
class ClipTextEncoder : public TextEncoder {
 public:
  struct Config {
    explicit Config(const Settings& config);

    int64_t vocabulary;
    int64_t positions;
    int64_t width;
    int64_t mlp_width;
    int64_t heads;
    int64_t blocks;
    int64_t end_token;
    double eps;
    Activation activation;
  };

  ClipTextEncoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override;

 private:
  class Block {
   public:
    Block(const Weights& weights, const Config& config);
    void update(const Tensor& x) const;

   private:
    LayerNorm attention_norm_;
    Linear qkv_;
    Attention attention_;
    Linear attention_out_;
    LayerNorm mlp_norm_;
    Linear mlp_in_;
    Activation activation_;
    Linear mlp_out_;
  };

  ClipTextEncoder(const Config& config, const Weights& weights);

  int64_t end_token_;
  Embedding tokens_;
  Embedding positions_;
  std::vector<Block> blocks_;
  LayerNorm final_norm_;
};

}  // namespace weft::text
