#include "transformer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::wan {
namespace {

Tensor rotation_of(const Tensor& positions, int64_t head_size) {
  constexpr double kTheta = 10000;
  const int64_t spatial = 2 * (head_size / 6);
  return rotary_table(positions, std::array{head_size - 2 * spatial, spatial, spatial}, kTheta);
}

}  // namespace

Block::Block(const Weights& weights, const Config& config)
    : modulation_(weights.parameter("scale_shift_table", {1, 6, config.width})),
      norm_(weights, config.eps),
      self_attention_(weights / "attn1", {config.width, config.head_size, config.eps}),
      cross_attention_(weights / "attn2", {config.width, config.head_size, config.eps},
                       Padded::yes),
      mlp_(weights / "ffn", config.width, config.mlp_width) {
  if (config.norms_cross_attention) {
    cross_norm_.emplace(weights / "norm2", config.width, config.eps);
  }
  (weights / "attn2.norm_added_q").leave_unused();  // some files have it, and no model uses it
}

Block::Prepared Block::prepare(const Tensor& time, const Tensor& text, int64_t padding) const {
  return {modulation_ + time, cross_attention_.context(text, padding)};
}

void Block::operator()(Tokens& tokens, const Prepared& prepared, const TokenLayout& layout) const {
  const Modulation attention = Modulation::nth(prepared.modulations[tokens.step], 0);
  const Modulation mlp = Modulation::nth(prepared.modulations[tokens.step], 1);
  const Tensor& x = tokens.main;
  self_attention_.add_to(x, norm_(x, attention), layout, attention.gate);
  cross_attention_.add_to(x, cross_norm_ ? (*cross_norm_)(x) : x, prepared.text);
  mlp_.add_to(x, norm_(x, mlp), mlp.gate);
}

class WanTransformer::BoundPass : public Pass {
 public:
  BoundPass(const WanTransformer& model, const NamedTensors& conditioning, const Tensor& timesteps,
            const Sequence& sequence)
      : model_(&model),
        layout_{&sequence,
                rotation_of(conditioning.at(input::kPositions), model.config_.head_size)} {
    const Tensor& padding = conditioning.at(input::kTextPadding);
    const Tensor text = model.text_in_(join_rows(conditioning.at(input::kText), padding));
    const Tensor time = model.time_in_(sinusoids(timesteps, model.config_.time_sinusoids));
    const Tensor modulations = model.time_to_modulations_(at::silu(time)).unflatten(1, {6, -1});
    for (const Block& block : model.blocks_) {
      prepared_.push_back(block.prepare(modulations, text, padding.size(0)));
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
    const Config& config = model_->config_;
    const Tensor rows = final_modulations_[tokens.step];
    const Tensor patches =
        model_->video_out_(model_->final_norm_(tokens.main, {.shift = rows[0], .scale = rows[1]}));
    // A token comes in as [channels, patch], and goes out as [patch, channels].
    return patches.unflatten(1, {config.patch * config.patch, config.out_channels}).mT().flatten(1);
  }

 private:
  const WanTransformer* model_;
  TokenLayout layout_;
  std::vector<Block::Prepared> prepared_;
  Tensor final_modulations_;  // [steps, 2, width]
};

WanTransformer::WanTransformer(const Settings& config, const Weights& weights)
    : config_(config),
      video_in_(Linear::from_kernel(weights / "patch_embedding",
                                    {config_.channels, 1, config_.patch, config_.patch},
                                    config_.width)),
      text_in_(weights / "condition_embedder.text_embedder", config_.text_width, config_.width,
               Activation::gelu_tanh),
      time_in_(weights / "condition_embedder.time_embedder", config_.time_sinusoids, config_.width),
      time_to_modulations_(weights / "condition_embedder.time_proj", config_.width,
                           6 * config_.width),
      blocks_((weights / "blocks").stack<Block>(config_.blocks, config_)),
      final_modulation_(weights.parameter("scale_shift_table", {1, 2, config_.width})),
      final_norm_(weights, config_.eps),
      video_out_(weights / "proj_out", config_.width,
                 config_.out_channels * config_.patch * config_.patch) {}

std::unique_ptr<Pass> WanTransformer::prepare(const NamedTensors& conditioning,
                                              const Tensor& timesteps,
                                              const Sequence& sequence) const {
  return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
}

}  // namespace weft::wan
