#pragma once

#include "qwen2_layers.h"
#include "weft/layers/attention.h"
#include "weft/settings.h"

namespace weft::text {

/// Qwen2.5-VL's vision tower. Most blocks attend within windows, and squares of patches then merge
/// into the language model's tokens.
class Qwen2Vision {
 public:
  Qwen2Vision(const Settings& config, const Weights& weights, int64_t text_width);
  /// pixels: [1, 3, height, width], in whole tokens. Returns [rows, columns, text width].
  Tensor operator()(const Tensor& pixels) const;

 private:
  struct Config {
    explicit Config(const Settings& config);

    int64_t patch;
    int64_t frames;  // in a patch; a picture is repeated
    int64_t merge;   // the side of a token, in patches
    int64_t window;  // the side of one, in tokens
    int64_t width;
    int64_t mlp_width;
    int64_t head_size;
    int64_t blocks;
    std::vector<int64_t> unwindowed;
    Activation activation;
  };

  class Block {
   public:
    Block(const Weights& weights, const Config& config);
    void update(const Tensor& x, const Tensor& rotation, std::span<const int64_t> windows) const;

   private:
    RmsNorm attention_norm_;
    Linear qkv_;
    HalvesRotary rotary_;
    Attention attention_;
    Linear attention_out_;
    RmsNorm mlp_norm_;
    GatedMlp mlp_;
  };

  Config config_;
  Linear patches_in_;
  std::vector<Block> blocks_;
  RmsNorm merger_norm_;
  Linear merger_in_;
  Linear merger_out_;
};

}  // namespace weft::text
