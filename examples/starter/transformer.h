#pragma once

#include <ATen/TensorOperators.h>
#include <weft/component.h>
#include <weft/config_checks.h>
#include <weft/layers/attention.h>
#include <weft/layers/mlp.h>
#include <weft/layers/norms.h>
#include <weft/positions.h>

namespace model {

using weft::Tensor;
using weft::Weights;

constexpr int64_t kPatch = 8;  // pixels along a token's side
constexpr int64_t kPatchValues = 3 * kPatch * kPatch;
constexpr int64_t kLetters = 256;
constexpr int64_t kSinusoids = 256;
constexpr double kEps = 1e-6;

struct Config {
  explicit Config(const weft::Settings& config)
      : blocks(weft::read_depth(config, "num_layers", 4)),
        heads(config.dimension("num_attention_heads", 4)),
        head_size(config.dimension("attention_head_dim", 16)) {
    if (head_size % 4 != 0) {
      throw config.error("attention_head_dim", "expected a multiple of 4");
    }
  }

  int64_t blocks;
  int64_t heads;
  int64_t head_size;
  int64_t width = heads * head_size;
};

class Block {
 public:
  Block(const Weights& weights, const Config& config)
      : modulation_(weights / "modulation", config.width, 6 * config.width),
        norm_(weights, kEps, weft::Feeds::linears),
        qkv_(weft::Linear::fused(weights, {"to_q", "to_k", "to_v"}, config.width, config.width)),
        qk_norm_(weights / "norm_q", weights / "norm_k", config.head_size, kEps),
        attention_(weights, {config.head_size}),
        out_(weights / "to_out", config.width, config.width),
        mlp_(weights / "ff", config.width, 4 * config.width) {}

  /// [steps, 6, width]
  Tensor modulations(const Tensor& conditions) const {
    return modulation_(conditions).unflatten(1, {6, -1});
  }

  void operator()(const Tensor& x, const Tensor& modulations,
                  const weft::TokenLayout& layout) const {
    const weft::Modulations first(modulations, 0, layout.runs);
    const weft::Modulations second(modulations, 1, layout.runs);
    const Tensor qkv = qk_norm_(qkv_(norm_(x, first)), layout.rotation);
    out_.add_gated(x, attention_(qkv, *layout.sequence), first);
    mlp_.add_to(x, norm_(x, second), second);
  }

 private:
  weft::Linear modulation_;
  weft::AdaptiveNorm norm_;
  weft::Linear qkv_;
  weft::QkNorm qk_norm_;
  weft::Attention attention_;
  weft::Linear out_;
  weft::FeedForward mlp_;
};

class Transformer : public weft::Transformer {
 public:
  Transformer(const weft::Settings& config, const Weights& weights)
      : config_(config),
        patches_in_(weights / "proj_in", kPatchValues, config_.width),
        text_in_(weights / "text_in", kLetters, config_.width),
        time_in_(weights / "time_in", kSinusoids, config_.width),
        blocks_((weights / "blocks").stack<Block>(config_.blocks, config_)),
        patches_out_(weights / "proj_out", config_.width, kPatchValues) {}

  int64_t block_count() const override { return config_.blocks; }
  bool is_replayable() const override { return true; }
  std::unique_ptr<weft::Pass> prepare(const weft::NamedTensors& conditioning,
                                      const Tensor& timesteps,
                                      const weft::Sequence& sequence) const override {
    return std::make_unique<Pass>(*this, conditioning, timesteps, sequence);
  }

 private:
  /// The constructor computes all that the steps have in common.
  class Pass : public weft::Pass {
   public:
    Pass(const Transformer& model, const weft::NamedTensors& conditioning, const Tensor& timesteps,
         const weft::Sequence& sequence)
        : model_(&model), layout_{&sequence, model.rotation(conditioning.at("positions"))} {
      const Tensor conditions = model.time_in_(weft::sinusoids(timesteps, kSinusoids)) +
                                model.text_in_(conditioning.at("letters"));
      for (const Block& block : model.blocks_) {
        modulations_.push_back(block.modulations(conditions));
      }
    }

    weft::Tokens embed(const Tensor& latents, int64_t step) const override {
      return {.main = model_->patches_in_(latents), .step = step};
    }
    void block(int64_t index, weft::Tokens& tokens) const override {
      model_->blocks_[index](tokens.main, tokens.of_step(modulations_[index]), layout_);
    }
    Tensor head(const weft::Tokens& tokens) const override {
      return model_->patches_out_(tokens.main);
    }

   private:
    const Transformer* model_;
    weft::TokenLayout layout_;
    std::vector<Tensor> modulations_;
  };

  /// Half of each head turns with the row, and half with the column.
  Tensor rotation(const Tensor& positions) const {
    const int64_t half = config_.head_size / 2;
    return weft::rotary_table(positions.slice(1, 1), std::array{half, half}, 10000);
  }

  Config config_;
  weft::Linear patches_in_;
  weft::Embedder text_in_;
  weft::Embedder time_in_;
  std::vector<Block> blocks_;
  weft::Linear patches_out_;
};

}  // namespace model
