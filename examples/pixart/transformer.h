#pragma once

#include <weft/component.h>
#include <weft/layers/attention.h>
#include <weft/layers/mlp.h>
#include <weft/layers/norms.h>
#include <weft/settings.h>

namespace pixart {

using weft::Tensor;

/// The names of the transformer's conditioning.
namespace input {
constexpr const char* kText = "encoder_hidden_states";  // [text tokens, text width], unpadded
constexpr const char* kPlaces = "places";  // [tokens, 2]: the row and the column, from 0 up to 1
}  // namespace input

struct Config {
  explicit Config(const weft::Settings& config);

  int64_t channels;
  int64_t out_channels;  // twice as many if it predicts variances too
  int64_t patch;
  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width;
  int64_t text_width;
  int64_t sample_size;  // the latents' side in training
  double interpolation_scale;
  double eps;
};

class Block {
 public:
  /// What the block needs of one request.
  struct Prepared {
    Tensor modulations;  // [steps, 6, width]
    Tensor text_keys;
    Tensor text_values;
  };

  Block(const weft::Weights& weights, const Config& config);

  Prepared prepare(const Tensor& time, const Tensor& text) const;
  void operator()(weft::Tokens& tokens, const Prepared& prepared,
                  const weft::Sequence& sequence) const;

 private:
  Tensor modulation_;
  weft::AdaptiveNorm norm_;
  weft::Linear qkv_;
  weft::Attention self_attention_;
  weft::Linear self_out_;
  weft::Linear text_query_;
  weft::Linear text_keys_;
  weft::Attention cross_attention_;
  weft::Linear cross_out_;
  weft::FeedForward mlp_;
};

/// Predicts the noise in the latents.
class Transformer : public weft::Transformer {
 public:
  Transformer(const weft::Settings& config, const weft::Weights& weights);

  bool is_replayable() const override { return true; }
  int64_t block_count() const override { return config_.blocks; }
  std::unique_ptr<weft::Pass> prepare(const weft::NamedTensors& conditioning,
                                      const Tensor& timesteps,
                                      const weft::Sequence& sequence) const override;

 private:
  class BoundPass;

  Config config_;
  weft::Linear patches_in_;
  weft::Embedder text_in_;
  weft::Embedder time_in_;
  weft::Linear time_to_modulations_;
  std::vector<Block> blocks_;
  Tensor final_modulation_;
  weft::AdaptiveNorm final_norm_;
  weft::Linear patches_out_;
};

}  // namespace pixart
