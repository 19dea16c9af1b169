#include "trunk.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::flux {
namespace {

constexpr int64_t kSinusoids = 256;
constexpr double kRotaryTheta = 10000;
constexpr double kGuidanceUnit = 1000;  // guidance is embedded on the scale of timesteps

}  // namespace

Trunk::Trunk(const Settings& config, const Weights& weights)
    : config_(config),
      image_in_(weights / "x_embedder", config_.channels, config_.width),
      text_in_(weights / "context_embedder", config_.text_width, config_.width),
      time_in_(weights / "time_text_embed.timestep_embedder", kSinusoids, config_.width),
      pooled_in_(weights / "time_text_embed.text_embedder", config_.pooled_width, config_.width) {
  if (config_.embeds_guidance) {
    guidance_in_.emplace(weights / "time_text_embed.guidance_embedder", kSinusoids, config_.width);
  }
  const JointBlock::Shape joint{config_.width,
                                config_.head_size,
                                kNormEps,
                                {"norm1_context.linear", "ff_context"},
                                {"norm1.linear", "ff"}};
  double_blocks_ = (weights / "transformer_blocks").stack<JointBlock>(config_.double_blocks, joint);
  single_blocks_ =
      (weights / "single_transformer_blocks").stack<SingleBlock>(config_.single_blocks, config_);
}

Tensor Trunk::conditions(const NamedTensors& conditioning, const Tensor& timesteps) const {
  Tensor sum = time_in_(sinusoids(timesteps, kSinusoids));
  if (guidance_in_) {
    sum +=
        (*guidance_in_)(sinusoids(conditioning.at(input::kGuidance) * kGuidanceUnit, kSinusoids));
  }
  return at::silu(sum + pooled_in_(conditioning.at(input::kPooled)));
}

Trunk::Bound::Bound(const Trunk& trunk, const NamedTensors& conditioning, const Tensor& timesteps,
                    const Sequence& sequence, const Tensor& prefix)
    : trunk_(&trunk),
      text_(trunk.text_in_(conditioning.at(input::kText))),
      layout_{&sequence, {}},
      conditions_(trunk.conditions(conditioning, timesteps)) {
  Tensor positions =
      join_rows(conditioning.at(input::kTextPositions), conditioning.at(input::kImagePositions));
  if (prefix.defined()) {
    text_ = join_rows(prefix, text_);
    positions = at::constant_pad_nd(positions, {0, 0, prefix.size(0), 0});
  }
  layout_.rotation = rotary_table(positions, trunk.config_.rotary_axes, kRotaryTheta);
  for (const JointBlock& block : trunk.double_blocks_) {
    modulations_.push_back(block.modulations(conditions_));
  }
  for (const SingleBlock& block : trunk.single_blocks_) {
    modulations_.push_back(block.modulations(conditions_));
  }
}

Tokens Trunk::Bound::embed(const Tensor& latents, int64_t step) const {
  return {.main = trunk_->image_in_(latents), .context = text_.clone(), .step = step};
}

void Trunk::Bound::block(int64_t index, Tokens& tokens) const {
  const Tensor modulations = tokens.of_step(modulations_[index]);
  if (const int64_t doubles = trunk_->config_.double_blocks; index < doubles) {
    trunk_->double_blocks_[index](tokens, modulations, layout_);
  } else {
    trunk_->single_blocks_[index - doubles](tokens, modulations[0], layout_);
  }
}

}  // namespace weft::flux
