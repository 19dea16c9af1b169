#include "transformer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/silu.h>
#include <weft/config_checks.h>
#include <weft/positions.h>

namespace pixart {
namespace {

using weft::Linear;
using weft::Modulations;

constexpr int64_t kTimeSinusoids = 256;
constexpr double kFinalNormEps = 1e-6;

/// Sines and then cosines, of the column and then of the row. Any picture spans the same range.
Tensor embed_places(const Tensor& places, const Config& config) {
  const int64_t side = config.sample_size / config.patch;
  const auto waves = [&](int64_t axis) {
    const Tensor positions = places.select(1, axis) * side / config.interpolation_scale;
    return weft::sinusoids(positions, config.width / 2).roll(config.width / 4, 1);
  };
  return at::cat({waves(1), waves(0)}, 1);
}

}  // namespace

Config::Config(const weft::Settings& config)
    : channels(config.dimension("in_channels", 4)),
      out_channels(config.dimension("out_channels", 8)),
      patch(config.dimension("patch_size", 2)),
      blocks(weft::read_depth(config, "num_layers", 28)),
      heads(config.dimension("num_attention_heads", 16)),
      head_size(config.dimension("attention_head_dim", 72)),
      width(heads * head_size),
      text_width(config.dimension("caption_channels", 4096)),
      sample_size(config.dimension("sample_size", 128)),
      interpolation_scale(config.get(
          "interpolation_scale", std::max(std::floor(static_cast<double>(sample_size) / 64), 1.0))),
      eps(config.get("norm_eps", 1e-6)) {
  config.choice("norm_type", {"ada_norm_single"});
  config.choice("activation_fn", {"gelu-approximate"});
  weft::require_default(config, "norm_elementwise_affine", false);
  if (config.get("use_additional_conditions", sample_size == 128)) {
    throw config.error("use_additional_conditions", "expected false; this is a PixArt-Alpha model");
  }
  if (out_channels != channels && out_channels != 2 * channels) {
    throw config.error("out_channels", "expected in_channels, or twice that");
  }
}

Block::Block(const weft::Weights& weights, const Config& config)
    : modulation_(weights.parameter("scale_shift_table", {6, config.width})),
      norm_(weights, config.eps, weft::Feeds::linears),
      qkv_(Linear::fused(weights / "attn1", {"to_q", "to_k", "to_v"}, config.width, config.width)),
      self_attention_(weights, {.head_size = config.head_size}),
      self_out_(weights / "attn1.to_out.0", config.width, config.width),
      text_query_(weights / "attn2.to_q", config.width, config.width),
      text_keys_(Linear::fused(weights / "attn2", {"to_k", "to_v"}, config.width, config.width)),
      cross_attention_(weights, {.head_size = config.head_size, .cross = true}),
      cross_out_(weights / "attn2.to_out.0", config.width, config.width),
      mlp_(weights / "ff", config.width, 4 * config.width) {}

Block::Prepared Block::prepare(const Tensor& time, const Tensor& text) const {
  const std::vector<Tensor> halves = text_keys_(text).chunk(2, 1);
  return {modulation_ + time, halves[0], halves[1]};
}

void Block::operator()(weft::Tokens& tokens, const Prepared& prepared,
                       const weft::Sequence& sequence) const {
  const Tensor rows = tokens.of_step(prepared.modulations);
  const Modulations attention(rows, 0, sequence.runs());
  const Modulations mlp(rows, 1, sequence.runs());
  const Tensor& x = tokens.main;
  self_out_.add_gated(x, self_attention_(qkv_(norm_(x, attention)), sequence), attention);
  cross_out_.add_to(x,
                    {cross_attention_(text_query_(x), prepared.text_keys, prepared.text_values)});
  mlp_.add_to(x, norm_(x, mlp), mlp);
}

class Transformer::BoundPass : public weft::Pass {
 public:
  BoundPass(const Transformer& model, const weft::NamedTensors& conditioning,
            const Tensor& timesteps, const weft::Sequence& sequence)
      : model_(&model),
        sequence_(&sequence),
        places_(embed_places(conditioning.at(input::kPlaces), model.config_)) {
    const Tensor text = model.text_in_(conditioning.at(input::kText));
    const Tensor time = model.time_in_(weft::sinusoids(timesteps, kTimeSinusoids));
    const Tensor modulations = model.time_to_modulations_(at::silu(time)).unflatten(1, {6, -1});
    for (const Block& block : model.blocks_) {
      prepared_.push_back(block.prepare(modulations, text));
    }
    final_modulations_ = model.final_modulation_ + time.unsqueeze(1);
  }

  weft::Tokens embed(const Tensor& latents, int64_t step) const override {
    return {.main = model_->patches_in_(latents).add_(places_), .step = step};
  }

  void block(int64_t index, weft::Tokens& tokens) const override {
    model_->blocks_[index](tokens, prepared_[index], *sequence_);
  }

  /// Drops the variances, and puts the channels first, as they are in the latents.
  Tensor head(const weft::Tokens& tokens) const override {
    const Config& config = model_->config_;
    const Modulations modulations(tokens.of_step(final_modulations_), 0, sequence_->runs());
    const Tensor patches = model_->patches_out_(model_->final_norm_(tokens.main, modulations));
    return patches.unflatten(1, {config.patch * config.patch, config.out_channels})
        .narrow(2, 0, config.channels)
        .mT()
        .flatten(1);
  }

 private:
  const Transformer* model_;
  const weft::Sequence* sequence_;
  Tensor places_;
  std::vector<Block::Prepared> prepared_;
  Tensor final_modulations_;  // [steps, 2, width]
};

Transformer::Transformer(const weft::Settings& config, const weft::Weights& weights)
    : config_(config),
      patches_in_(Linear::from_kernel(weights / "pos_embed.proj",
                                      {config_.channels, config_.patch, config_.patch},
                                      config_.width)),
      text_in_(weights / "caption_projection", config_.text_width, config_.width,
               weft::Activation::gelu_tanh),
      time_in_(weights / "adaln_single.emb.timestep_embedder", kTimeSinusoids, config_.width),
      time_to_modulations_(weights / "adaln_single.linear", config_.width, 6 * config_.width),
      blocks_((weights / "transformer_blocks").stack<Block>(config_.blocks, config_)),
      final_modulation_(weights.parameter("scale_shift_table", {2, config_.width})),
      final_norm_(weights, kFinalNormEps),
      patches_out_(weights / "proj_out", config_.width,
                   config_.patch * config_.patch * config_.out_channels) {
  (weights / "caption_projection.y_embedding").leave_unused();  // the empty caption of training
}

std::unique_ptr<weft::Pass> Transformer::prepare(const weft::NamedTensors& conditioning,
                                                 const Tensor& timesteps,
                                                 const weft::Sequence& sequence) const {
  return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
}

}  // namespace pixart
