#include "transformer.h"

#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::qwen_image {

constexpr int64_t kSinusoids = 256;
constexpr double kRotaryTheta = 10000;
constexpr double kNormEps = 1e-6;

class QwenImageTransformer::BoundPass : public Pass {
 public:
  BoundPass(const QwenImageTransformer& model, const NamedTensors& conditioning,
            const Tensor& timesteps, const Sequence& sequence)
      : model_(&model),
        text_(model.text_in_(model.text_norm_(conditioning.at(input::kText)))),
        layout_{&sequence, rotary_table(join_rows(conditioning.at(input::kTextPositions),
                                                  conditioning.at(input::kImagePositions)),
                                        model.config_.rotary_axes, kRotaryTheta)} {
    const Tensor conditions = at::silu(model.time_in_(sinusoids(timesteps, kSinusoids)));
    for (const JointBlock& block : model.blocks_) {
      modulations_.push_back(block.modulations(conditions));
    }
    final_modulations_ = model.final_modulation_(conditions).unflatten(1, {2, -1});
  }

  Tokens embed(const Tensor& latents, int64_t step) const override {
    return {.main = model_->image_in_(latents), .context = text_.clone(), .step = step};
  }

  void block(int64_t index, Tokens& tokens) const override {
    model_->blocks_[index](tokens, modulations_[index][tokens.step], layout_);
  }

  Tensor head(const Tokens& tokens) const override {
    const Tensor rows = final_modulations_[tokens.step];
    return model_->image_out_(
        model_->final_norm_(tokens.main, {.shift = rows[1], .scale = rows[0]}));
  }

 private:
  const QwenImageTransformer* model_;
  Tensor text_;
  TokenLayout layout_;
  std::vector<Tensor> modulations_;  // by block, then by step
  Tensor final_modulations_;
};

QwenImageTransformer::QwenImageTransformer(const Settings& config, const Weights& weights)
    : config_(config),
      image_in_(weights / "img_in", config_.channels, config_.width),
      text_norm_(weights / "txt_norm", config_.text_width, kNormEps),
      text_in_(weights / "txt_in", config_.text_width, config_.width),
      time_in_(weights / "time_text_embed.timestep_embedder", kSinusoids, config_.width),
      blocks_((weights / "transformer_blocks")
                  .stack<JointBlock>(config_.blocks, JointBlock::Shape{config_.width,
                                                                       config_.head_size,
                                                                       kNormEps,
                                                                       {"txt_mod.1", "txt_mlp"},
                                                                       {"img_mod.1", "img_mlp"}})),
      final_modulation_(weights / "norm_out.linear", config_.width, 2 * config_.width),
      final_norm_(weights, kNormEps),
      image_out_(weights / "proj_out", config_.width, config_.out_channels) {}

std::unique_ptr<Pass> QwenImageTransformer::prepare(const NamedTensors& conditioning,
                                                    const Tensor& timesteps,
                                                    const Sequence& sequence) const {
  return std::make_unique<BoundPass>(*this, conditioning, timesteps, sequence);
}

}  // namespace weft::qwen_image
