#include "trunk.h"

#include <ATen/ops/silu.h>

#include "weft/positions.h"

namespace weft::qwen_image {
namespace {

constexpr int64_t kSinusoids = 256;
constexpr double kRotaryTheta = 10000;

}  // namespace

Trunk::Trunk(const Settings& config, const Weights& weights)
    : config_(config),
      image_in_(weights / "img_in", config_.channels, config_.width),
      text_norm_(weights / "txt_norm", config_.text_width, kNormEps),
      text_in_(weights / "txt_in", config_.text_width, config_.width),
      time_in_(weights / "time_text_embed.timestep_embedder", kSinusoids, config_.width) {
  const JointBlock::Shape joint{config_.width,
                                config_.head_size,
                                kNormEps,
                                {"txt_mod.1", "txt_mlp"},
                                {"img_mod.1", "img_mlp"}};
  blocks_ = (weights / "transformer_blocks").stack<JointBlock>(config_.blocks, joint);
}

Trunk::Bound::Bound(const Trunk& trunk, const NamedTensors& conditioning, const Tensor& timesteps,
                    const Sequence& sequence)
    : trunk_(&trunk),
      text_(trunk.text_in_(trunk.text_norm_(conditioning.at(input::kText)))),
      layout_{&sequence, rotary_table(join_rows(conditioning.at(input::kTextPositions),
                                                conditioning.at(input::kImagePositions)),
                                      trunk.config_.rotary_axes, kRotaryTheta)},
      conditions_(
          at::silu(trunk.time_in_(sinusoids(layout_.runs.timesteps(timesteps), kSinusoids)))) {
  for (const JointBlock& block : trunk.blocks_) {
    modulations_.push_back(block.modulations(conditions_));
  }
}

Tokens Trunk::Bound::embed(const Tensor& latents, int64_t step) const {
  return {.main = trunk_->image_in_(latents), .context = text_.clone(), .step = step};
}

void Trunk::Bound::block(int64_t index, Tokens& tokens) const {
  trunk_->blocks_[index](tokens, tokens.of_step(modulations_[index], layout_.runs), layout_);
}

}  // namespace weft::qwen_image
