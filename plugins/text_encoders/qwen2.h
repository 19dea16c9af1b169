#pragma once

#include "qwen2_vision.h"
#include "weft/component.h"
#include "weft/layers/attention.h"
#include "weft/layers/embedding.h"
#include "weft/layers/linear.h"
#include "weft/layers/norms.h"
#include "weft/settings.h"

namespace weft::text {

/// The language model's part of a config.
Settings text_config(const Settings& config);

/// transformers' Qwen2_5_VLForConditionalGeneration. It gives the last hidden state, after the
/// final norm. The vision tower is the extra "visual".
class Qwen2Encoder : public PictureTextEncoder {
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
    std::vector<int64_t> sections;  // the pairs of a head that time, row and column each turn
    Activation activation;
  };

  Qwen2Encoder(const Settings& config, const Weights& weights);
  EncodedText encode(std::span<const int64_t> ids) const override { return {read(ids, {}, false)}; }
  Tensor see(const Tensor& pixels) const override { return vision_.value()(pixels); }
  Tensor read(std::span<const int64_t> ids, std::span<const Insert> inserts,
              bool on_grid) const override;

 private:
  class Block {
   public:
    Block(const Weights& weights, const Config& config);
    void update(const Tensor& x, const Tensor& rotation) const;

   private:
    RmsNorm attention_norm_;
    Linear query_;
    Linear key_value_;
    HalvesRotary rotary_;
    Attention attention_;
    Linear attention_out_;
    RmsNorm mlp_norm_;
    GatedMlp mlp_;
  };

  /// positions: [tokens, 3].
  Tensor rotation_of(const Tensor& positions) const;

  Config config_;
  Embedding tokens_;
  std::vector<Block> blocks_;
  RmsNorm final_norm_;
  std::optional<Qwen2Vision> vision_;
};

}  // namespace weft::text
