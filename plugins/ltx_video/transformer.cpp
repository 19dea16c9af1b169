#include "transformer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/tensor.h>

#include <numbers>

#include "weft/positions.h"

namespace weft::ltx_video {
namespace {

constexpr int64_t kTimeSinusoids = 256;
constexpr double kQkNormEps = 1e-5;
constexpr double kFinalNormEps = 1e-6;

/// One table for the whole width, so each head turns at its own frequencies. The highest are so
/// high that float32's rounding shows, so these operations keep to diffusers' order.
Tensor rotation_across_heads(const Tensor& positions, int64_t width) {
  constexpr double kTheta = 10000;
  const Tensor ranges = at::tensor({20.0F, 2048.0F, 2048.0F}).to(positions.device());
  const Tensor frequencies = at::pow(kTheta, at::linspace(0, 1, width / 6)) * std::numbers::pi / 2;
  const Tensor angles =
      frequencies.to(positions.device()).unsqueeze(1) * (positions / ranges * 2 - 1).unsqueeze(1);
  return rotations_by(at::constant_pad_nd(angles.flatten(1), {width % 6 / 2, 0}));
}

}  // namespace

Block::Block(const Weights& weights, const Config& config)
    : modulation_(weights.parameter("scale_shift_table", {6, config.width})),
      norm_(weights, config.eps, Feeds::linears),
      self_attention_(weights / "attn1", {config.width, config.head_size, kQkNormEps}),
      text_keys_(weights / "attn2", {}, {config.width, config.head_size, kQkNormEps}),
      cross_attention_(weights / "attn2", {config.width, config.head_size, kQkNormEps}),
      mlp_(weights / "ff", config.width, 4 * config.width) {}

Block::Prepared Block::prepare(const Tensor& time, const Tensor& text) const {
  return {time, text_keys_(text)};
}

void Block::operator()(Tokens& tokens, const Prepared& prepared, const TokenLayout& layout) const {
  const Tensor rows = modulation_ + tokens.of_step(prepared.time, layout.runs);
  const Modulations attention(rows, 0, layout.runs);
  const Modulations mlp(rows, 1, layout.runs);
  const Tensor& x = tokens.main;
  self_attention_.add_to(x, norm_(x, attention), layout, attention);
  cross_attention_.add_to(x, x, {&prepared.text, 1});
  mlp_.add_to(x, norm_(x, mlp), mlp);
}

class LtxTransformer::BoundPass : public Pass {
 public:
  BoundPass(const LtxTransformer& model, const NamedTensors& conditioning, const Tensor& timesteps,
            const Sequence& sequence)
      : model_(&model),
        layout_{&sequence,
                rotation_across_heads(conditioning.at(input::kPositions), model.config_.width)} {
    const Tensor text = model.text_in_(conditioning.at(input::kText));
    const Tensor time =
        model.time_in_(sinusoids(layout_.runs.timesteps(timesteps), kTimeSinusoids));
    const Tensor modulations = model.time_to_modulations_(at::silu(time)).unflatten(1, {6, -1});
    for (const Block& block : model.blocks_) {
      prepared_.push_back(block.prepare(modulations, text));
    }
    final_modulations_ = model.final_modulation_ + time.unsqueeze(1);
  }

  Tokens embed(const Tensor& latents, int64_t step) const override {
    return {.main = model_->video_in_(latents), .step = step};
  }

  void block(int64_t index, Tokens& tokens) const override {
    model_->blocks_[index](tokens, prepared_[index], layout_);
  }

  Tensor head(const Tokens& tokens) const override {
    const Modulations modulations(tokens.of_step(final_modulations_, layout_.runs), 0,
                                  layout_.runs);
    return model_->video_out_(model_->final_norm_(tokens.main, modulations));
  }

 private:
  const LtxTransformer* model_;
  TokenLayout layout_;
  std::vector<Block::Prepared> prepared_;
  Tensor final_modulations_;  // [timesteps, 2, width]
};

LtxTransformer::LtxTransformer(const Settings& config, const Weights& weights)
    : config_(config),
      video_in_(weights / "proj_in", config_.channels, config_.width),
      text_in_(weights / "caption_projection", config_.text_width, config_.width,
               Activation::gelu_tanh),
      time_in_(weights / "time_embed.emb.timestep_embedder", kTimeSinusoids, config_.width),
      time_to_modulations_(weights / "time_embed.linear", config_.width, 6 * config_.width),
      blocks_((weights / "transformer_blocks").stack<Block>(config_.blocks, config_)),
      final_modulation_(weights.parameter("scale_shift_table", {2, config_.width})),
      final_norm_(weights, kFinalNormEps),
      video_out_(weights / "proj_out", config_.width, config_.out_channels) {}

std::unique_ptr<Pass> LtxTransformer::prepare(const NamedTensors& conditioning,
                                              const Tensor& timesteps,
                                              const Sequence& sequence) const {
  return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
}

}  // namespace weft::ltx_video
