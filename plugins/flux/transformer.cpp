#include "transformer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::flux {

constexpr int64_t kSinusoids = 256;
constexpr double kRotaryTheta = 10000;
constexpr double kGuidanceUnit = 1000;  // guidance is embedded on the scale of timesteps

class FluxTransformer::BoundPass : public Pass {
 public:
  BoundPass(const FluxTransformer& model, const NamedTensors& conditioning, const Tensor& timesteps,
            const Sequence& sequence)
      : model_(&model),
        text_(model.text_in_(conditioning.at(input::kText))),
        layout_{&sequence, rotary_table(join_rows(conditioning.at(input::kTextPositions),
                                                  conditioning.at(input::kImagePositions)),
                                        model.config_.rotary_axes, kRotaryTheta)} {
    const Tensor conditions = model.conditions(conditioning, timesteps);
    for (const JointBlock& block : model.double_blocks_) {
      modulations_.push_back(block.modulations(conditions));
    }
    for (const SingleBlock& block : model.single_blocks_) {
      modulations_.push_back(block.modulations(conditions));
    }
    final_modulations_ = model.final_modulation_(conditions).unflatten(1, {2, -1});
  }

  Tokens embed(const Tensor& latents, int64_t step) const override {
    return {.main = model_->image_in_(latents), .context = text_.clone(), .step = step};
  }

  void block(int64_t index, Tokens& tokens) const override {
    const Tensor modulations = modulations_[index][tokens.step];
    const int64_t doubles = model_->config_.double_blocks;
    if (index < doubles) {
      model_->double_blocks_[index](tokens, modulations, layout_);
    } else {
      model_->single_blocks_[index - doubles](tokens, modulations, layout_);
    }
  }

  Tensor head(const Tokens& tokens) const override {
    const Tensor scale_then_shift = final_modulations_[tokens.step];
    return model_->image_out_(model_->final_norm_(
        tokens.main, {.shift = scale_then_shift[1], .scale = scale_then_shift[0]}));
  }

 private:
  const FluxTransformer* model_;
  Tensor text_;
  TokenLayout layout_;
  std::vector<Tensor> modulations_;  // by block, then by step
  Tensor final_modulations_;
};

FluxTransformer::FluxTransformer(const Settings& config, const Weights& weights)
    : config_(config),
      image_in_(weights / "x_embedder", config_.channels, config_.width),
      text_in_(weights / "context_embedder", config_.text_width, config_.width),
      time_in_(weights / "time_text_embed.timestep_embedder", kSinusoids, config_.width),
      pooled_in_(weights / "time_text_embed.text_embedder", config_.pooled_width, config_.width),
      double_blocks_(
          (weights / "transformer_blocks")
              .stack<JointBlock>(config_.double_blocks,
                                 JointBlock::Shape{config_.width,
                                                   config_.head_size,
                                                   kNormEps,
                                                   {"norm1_context.linear", "ff_context"},
                                                   {"norm1.linear", "ff"}})),
      single_blocks_((weights / "single_transformer_blocks")
                         .stack<SingleBlock>(config_.single_blocks, config_)),
      final_modulation_(weights / "norm_out.linear", config_.width, 2 * config_.width),
      final_norm_(weights, kNormEps),
      image_out_(weights / "proj_out", config_.width, config_.out_channels) {
  if (config_.embeds_guidance) {
    guidance_in_.emplace(weights / "time_text_embed.guidance_embedder", kSinusoids, config_.width);
  }
}

Tensor FluxTransformer::conditions(const NamedTensors& conditioning,
                                   const Tensor& timesteps) const {
  Tensor sum = time_in_(sinusoids(timesteps, kSinusoids));
  if (guidance_in_) {
    sum +=
        (*guidance_in_)(sinusoids(conditioning.at(input::kGuidance) * kGuidanceUnit, kSinusoids));
  }
  return at::silu(sum + pooled_in_(conditioning.at(input::kPooled)));
}

std::unique_ptr<Pass> FluxTransformer::prepare(const NamedTensors& conditioning,
                                               const Tensor& timesteps,
                                               const Sequence& sequence) const {
  return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
}

}  // namespace weft::flux
