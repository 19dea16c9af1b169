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
  /// How a relative of T5 differs from it: in its position bias, and in its config's defaults.
  struct Variant {
    bool bias_in_every_block = false;  // otherwise all blocks use the first one's
    int64_t vocabulary = 32128;
    int64_t mlp_width = 2048;
    int64_t heads = 8;
    int64_t blocks = 6;
    std::string mlp_kind = "relu";
  };

  struct Config {
    Config(const Settings& config, const Variant& variant);

    int64_t vocabulary;
    int64_t width;
    int64_t mlp_width;
    int64_t heads;
    int64_t head_size;
    int64_t blocks;
    int64_t buckets;
    int64_t farthest;  // greater distances share the last bucket
    double eps;
    std::string mlp_kind;
    bool gated;
    Activation activation;
  };

  T5Encoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override;

 protected:
  T5Encoder(const Settings& config, const Weights& weights, const Variant& variant);

 private:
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

  /// The bucket of each offset from a query to a key, from 1 - tokens to tokens - 1.
  Tensor offset_buckets(int64_t tokens) const;

  Config config_;
  Embedding tokens_;
  std::vector<Embedding> distances_;  // of the first block, or of each
  std::vector<Block> blocks_;
  RmsNorm final_norm_;
};

/// transformers' UMT5EncoderModel.
class Umt5Encoder : public T5Encoder {
 public:
  static Variant variant();

  Umt5Encoder(const Settings& config, const Weights& weights)
      : T5Encoder(config, weights, variant()) {}
};

}  // namespace weft::text
